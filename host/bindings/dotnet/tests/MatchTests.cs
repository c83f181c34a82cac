using System.Numerics;
using System.Runtime.CompilerServices;
using Retick;
using static Tests.Setup;

namespace Tests;

internal static class MatchTests
{
    public static void AWorldDescribesItsGame()
    {
        using Match game = Start();
        World world = game.World;
        Check(world.Title.Is("Counter") && !world.Title.Is("counter") && world.Frame == 1);
        Check(world.MapSize == new Vector2(30, 20) && game.FrameLength.TotalMilliseconds == 16);
        Check(world.WallCount == 1 && world.WallAt(0).Max == new Vector2(10, 8));
        Check(world.PlayerAt(1).Name.Is("Player 2") && world.PlayerAt(1).Team == 1);
        Check(world.GetControl("add").Kind == ControlKind.Press && world.GetControl("add").Key.Is("KeyQ"));

        Schema schema = world.GetColumn("counter.count").Schema;
        Check(schema.FieldCount == 3 && schema.FieldNameAt(2).Is("note"));
        Check(schema.FieldAt(2) is { Offset: 2, Words: 4, Kind: FieldKind.Text });
        Check(world.GetColumn("position").As<Vector2>()[1] == new Vector2(27, 10));
        Check(!world.TryGetColumn("mana", out Column none) && none.Entities.IsEmpty);
    }

    public static void ARollbackCorrectsAWrongGuess()
    {
        using Match right = Start();
        using Match guessed = Start();
        Operate(right, "move", -1);
        Operate(guessed, "move", 1);
        Check(guessed.Checksum(2) != right.Checksum(2));
        guessed.Rewind(1);
        Operate(guessed, "move", -1);
        Check(guessed.Checksum(2) == right.Checksum(2));
        Check(guessed.World.GetColumn("position").RowAt(1).GetPoint("at") == new Vector2(26.875f, 10));
    }

    public static void ChoicesEventsAndLinesCarryText()
    {
        using Match game = Start();
        Report report = Operate(game, "add", 5);
        Check(report.EventCount == 1 && report.EventAt(0).GetText("text").ToString() == "añadido");
        Check(report.LineAt(0).Is("counter: pressed"));
        game.Step(choices: [new Choice(0, 99, "así", seat: 1)]);
        Check(CountOf(game.World, 1).GetText("note").Is("así"));
        Check(game.World.IsOver && game.World.Ranks is [1, 0]);
    }

    public static void ASaveLoadsIntoAMatchFromBytes()
    {
        using Match game = Start();
        Operate(game, "add", 0);
        string[] paths = ["counter.lua", "maps/counter.toml"];
        var files = paths.ToDictionary(path => path, path => File.ReadAllBytes($"{Mods}/{path}"));
        using Library library = Library.FromBytes(SharedEngine, files);
        using var copy = new Match(library, Counter);
        copy.Load(game.Save());
        Check(copy.Checksum(2) == game.Checksum(2));
    }

    public static void FailuresHaveTheirStatusAndCause()
    {
        using Match game = Start();
        Check(Throws<RetickException>("frame 9", () => game.Rewind(9)).Status == Status.Match);
        Check(Throws<RetickException>("mañá", () => game.World.GetColumn("mañá")).Status == Status.NotFound);
        Check(Throws<RetickException>("", () => game.Load([1, 2])).Status == Status.File);
        Throws<RetickException>("`name` is NULL", () => game.World.GetColumn(null!));
        Throws<RetickException>("no seat", () => game.World.PlayerAt(-1));
        Throws<RetickException>("no-such-folder", () => Library.Load(SharedEngine, Mods, "no-such-folder"));
        Throws<ArgumentException>("64 bytes", () => _ = new Choice(0, 0, new string('ñ', 33)));
        Throws<ArgumentException>("has 8", () => game.World.GetColumn("position").As<Vector3>());
        Throws<ArgumentOutOfRangeException>("", () => CountOf(game.World, 2));

        Field note = CountOf(game.World, 0).Schema.GetField("note");
        Throws<ArgumentOutOfRangeException>("", () => game.World.GetColumn("position").RowAt(0).GetText(note));
    }

    public static void WhatIsStaleOrDisposedThrows()
    {
        Match game = Start();
        Row row = CountOf(game.World, 0);
        game.Step();
        Throws<InvalidOperationException>("since", () => row.GetUint("presses"));
        Column column = game.World.GetColumn("position");
        game.Dispose();
        game.Dispose();
        Throws<InvalidOperationException>("since", () => _ = column.Words);
        Throws<ObjectDisposedException>("", () => game.Step());
    }

    public static void AWorldKeepsItsMatchFromBeingCollected()
    {
        World world = WorldOfAForgottenMatch();
        GC.Collect();
        GC.WaitForPendingFinalizers();
        Check(world.GetColumn("position").RowAt(0).GetPoint("at") == new Vector2(3, 10));
    }

    /// <summary>Both the script engine and .NET handle the processor's signals.</summary>
    public static void TrapsAndNullReferencesEachReachTheirOwnHandler()
    {
        using Match game = Start();
        Check(Operate(game, "trap", 0).FaultCount == 1);
        Throws<NullReferenceException>("", () => LengthOf(null!));
        Check(Operate(game, "add", 0).EventCount == 1);
    }

    public static void AFrameAllocatesNothing()
    {
        using Match game = Start();
        int events = 0;
        CheckAllocatesNothing(100, () =>
        {
            uint frame = game.World.Frame;
            game.Step(choices: stackalloc Choice[] { new(0, 2, "así") });
            game.Rewind(frame);
            Report report = Operate(game, "add", 0);
            events += report.EventAt(0).GetText("text").Is("añadido") ? 1 : 0;
            Check(game.Checksum(frame) != 0 && !report.LineAt(0).IsEmpty);
            Check(game.World.GetColumn("position").As<Vector2>().Length == 2);
            Check(!game.World.TryGetColumn("mana", out _));
        });
        Check(events == 200);
    }

    private static Match Start()
    {
        var game = new Match(Games, Counter);
        game.Step();
        return game;
    }

    private static Report Operate(Match game, string control, float x)
    {
        var action = new ControlAction(game.World.GetControl(control).Index, new Vector2(x, 0), seat: 1);
        return game.Step(stackalloc ControlAction[] { action });
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static World WorldOfAForgottenMatch() => Start().World;

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static int LengthOf(int[] numbers) => numbers.Length;
}
