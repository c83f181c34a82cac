using System.Diagnostics;
using System.Reflection;
using System.Runtime.InteropServices;
using System.Text.RegularExpressions;
using Retick;
using static Tests.Setup;

namespace Tests;

/// <summary>The package's declarations are written by hand, so these compare them with retick.h.</summary>
internal static class HeaderTests
{
    private const BindingFlags AllFields = BindingFlags.Instance | BindingFlags.Public | BindingFlags.NonPublic;

    private static readonly Assembly Package = typeof(Engine).Assembly;
    private static readonly Type NativeMethods = Package.GetType("Retick.Interop.NativeMethods")!;
    private static readonly string Declarations = Regex.Replace(File.ReadAllText(Header), "//.*", "");

    public static void StructsAndEnumsHaveTheHeadersLayoutsAndValues()
    {
        var claims = new List<string>();
        foreach (string name in Captures(@"typedef struct \{[^}]*\} (\w+);"))
        {
            Type type = TypeFor(name);
            claims.Add($"sizeof({name}) == {Marshal.SizeOf(type)}");
            foreach (FieldInfo field in type.GetFields(AllFields))
            {
                // A property's field is named <Property>k__BackingField.
                string member = SnakeCase(Regex.Match(field.Name, @"\w+").Value);
                claims.Add($"offsetof({name}, {member}) == {Marshal.OffsetOf(type, field.Name)}");
            }
        }
        foreach (string name in Captures(@"typedef enum \{[^}]*\} (\w+);").Append("RetickPacket"))
        {
            Type type = name == "RetickPacket" ? typeof(PacketKind) : TypeFor(name);
            foreach (object value in Enum.GetValues(type))
            {
                claims.Add($"{SnakeCase(name + value).ToUpperInvariant()} == {(int)value}");
            }
        }
        claims.Add($"RETICK_ABI_VERSION == {NativeMethods.GetField("AbiVersion")!.GetValue(null)}");
        claims.Add($"RETICK_NO_SEAT == {NativeMethods.GetField("NoSeat")!.GetValue(null)}");
        Check(claims.Count > 150);

        string[] arguments = ["-fsyntax-only", "-include", Header, "-x", "c", "-"];
        using var compiler = Process.Start(new ProcessStartInfo("cc", arguments) { RedirectStandardInput = true })!;
        claims.ForEach(claim => compiler.StandardInput.WriteLine($"_Static_assert({claim}, \"{claim}\");"));
        compiler.StandardInput.Close();
        compiler.WaitForExit();
        Check(compiler.ExitCode == 0);
    }

    public static void EveryFunctionIsImportedWithItsParameters()
    {
        var functions = Regex.Matches(Declarations, @"(retick_\w+)\(([^)]*)\);");
        Check(functions.Count == NativeMethods.GetMethods(BindingFlags.Public | BindingFlags.Static).Length);
        foreach (GroupCollection function in functions.Select(found => found.Groups))
        {
            string name = function[1].Value;
            IEnumerable<string> declared = function[2].Value.Split(',').Where(part => part != "void").Select(KindInC);
            IEnumerable<string> imported = NativeMethods.GetMethod(name)!.GetParameters().Select(KindInCSharp);
            Check(declared.SequenceEqual(imported), name);
        }
    }

    private static string KindInC(string parameter) =>
        parameter.Contains('*') ? "pointer" : parameter.Trim().Split(' ')[0];

    private static string KindInCSharp(ParameterInfo parameter) => parameter.ParameterType.Name switch
    {
        nameof(Boolean) => "bool",
        nameof(Byte) => "uint8_t",
        nameof(UInt16) => "uint16_t",
        nameof(UInt32) => "uint32_t",
        nameof(UInt64) => "uint64_t",
        nameof(UIntPtr) => "size_t",
        nameof(IntPtr) => "pointer",
        string other => parameter.ParameterType.IsValueType ? other : "pointer",
    };

    private static IEnumerable<string> Captures(string pattern) =>
        Regex.Matches(Declarations, pattern).Select(found => found.Groups[1].Value);

    /// <summary>The internal struct of that name, or else the public type that has its layout.</summary>
    private static Type TypeFor(string name)
    {
        string publicName = name == "RetickAction" ? nameof(ControlAction) : name["Retick".Length..];
        return Package.GetType($"Retick.Interop.{name}")
            ?? Package.GetType($"Retick.{publicName}", throwOnError: true)!;
    }

    private static string SnakeCase(string name) => Regex.Replace(name, "(?<=[a-z])(?=[A-Z])", "_").ToLowerInvariant();
}
