// Usage: Tests MODS CACHE HEADER SERVER. A test is a public static method of a class named *Tests.
// There is no test framework, so that the tests need no package but ours.

using System.Reflection;
using Tests;

Setup.Start(mods: args[0], cache: args[1], header: args[2], server: args[3]);
int passed = 0;
int failed = 0;
IEnumerable<MethodInfo> tests = Assembly.GetExecutingAssembly().GetTypes()
    .Where(type => type.Name.EndsWith("Tests", StringComparison.Ordinal))
    .SelectMany(type => type.GetMethods(BindingFlags.Public | BindingFlags.Static));
foreach (MethodInfo test in tests)
{
    Console.WriteLine(test.Name);
    try
    {
        test.Invoke(null, null);
        passed++;
    }
    catch (TargetInvocationException failure)
    {
        Console.WriteLine(failure.InnerException);
        failed++;
    }
}
Console.WriteLine($"{passed} passed, {failed} failed");
return failed == 0 && passed > 0 ? 0 : 1;
