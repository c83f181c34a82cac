using System.Runtime.CompilerServices;
using Retick;

namespace Tests;

/// <summary>What the tests share. The game `counter` is that of the C library's tests.</summary>
internal static class Setup
{
    public static Launch Counter { get; } = new("counter", 2) { Seed = 7 };
    public static Engine SharedEngine { get; private set; } = null!;
    public static Library Games { get; private set; } = null!;
    public static string Mods { get; private set; } = "";
    public static string Header { get; private set; } = "";
    public static string Server { get; private set; } = "";

    public static void Start(string mods, string cache, string header, string server)
    {
        Mods = mods;
        Header = header;
        Server = server;
        SharedEngine = new Engine(cache);
        Games = Library.Load(SharedEngine, mods);
    }

    public static void Check(bool holds, [CallerArgumentExpression(nameof(holds))] string what = "")
    {
        if (!holds)
        {
            throw new InvalidDataException($"failed: {what}");
        }
    }

    /// <summary>The call must throw this, with a message that has these words.</summary>
    public static T Throws<T>(string words, Action call) where T : Exception
    {
        try
        {
            call();
        }
        catch (T thrown) when (thrown.Message.Contains(words, StringComparison.Ordinal))
        {
            return thrown;
        }
        throw new InvalidDataException($"no {typeof(T).Name} was thrown");
    }

    /// <summary>A seat's row of `counter.count`.</summary>
    public static Row CountOf(in World world, int seat) => world.GetColumn("counter.count").RowAt(seat);

    /// <summary>Runs some frames to warm up, and then checks that as many more allocate nothing.</summary>
    public static void CheckAllocatesNothing(int frames, Action frame)
    {
        for (int count = 0; count < frames; count++)
        {
            frame();
        }
        long before = GC.GetAllocatedBytesForCurrentThread();
        for (int count = 0; count < frames; count++)
        {
            frame();
        }
        long bytes = GC.GetAllocatedBytesForCurrentThread() - before;
        Check(bytes == 0, $"{frames} frames allocated {bytes} bytes");
    }
}
