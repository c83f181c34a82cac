// Joins a Retick server, plays by itself for a while, and prints what it sees.
//
//   dotnet run -- http://127.0.0.1:7450 arena 10
//   dotnet run -- http://127.0.0.1:7450 bluff 60
//
// The body of the loop is what Unity's `Update` or Godot's `_Process` would hold.

using System.Diagnostics;
using Example;
using Retick;

if (args.Length != 3 || !int.TryParse(args[2], out int seconds))
{
    Console.Error.WriteLine("usage: Example URL GAME SECONDS");
    return 2;
}

try
{
    using var engine = new Engine(looseLimits: true);
    using var client = Client.Join(engine, args[0], new JoinOptions { Name = "Ada", Variant = args[1] });
    Play(client, TimeSpan.FromSeconds(seconds));
    return 0;
}
catch (RetickException error)
{
    Console.Error.WriteLine($"error: {error.Message}");
    return 1;
}

static void Play(Client client, TimeSpan length)
{
    var walker = new Walker();
    var clock = Stopwatch.StartNew();
    TimeSpan before = TimeSpan.Zero;
    TimeSpan end = TimeSpan.MaxValue;
    while (before < end)
    {
        Thread.Sleep(16);
        TimeSpan now = clock.Elapsed;
        Picture picture = client.Update(now - before);
        before = now;

        if (picture.Stage == Stage.Ended || picture.World.IsOver)
        {
            Console.WriteLine($"The match has ended. {picture.Reason.ToString()}");
            return;
        }
        if (!picture.HasWorld)
        {
            continue;
        }
        if (end == TimeSpan.MaxValue)
        {
            Console.WriteLine($"{picture.World.Title.ToString()}, in seat {picture.Seat}");
            // Compiling the scripts has taken part of this picture's time.
            end = clock.Elapsed + length;
        }
        walker.Play(client, picture);
        CardPlayer.Play(client, picture);
    }
    Console.WriteLine($"Walked {walker.Distance:F0} units, and saw {walker.Events} events");
}
