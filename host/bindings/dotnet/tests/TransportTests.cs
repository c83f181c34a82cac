using Retick;
using static Tests.Setup;

namespace Tests;

internal static class TransportTests
{
    public static void NativeStateIsRolledBackAndAFrameAllocatesNothing()
    {
        using var pair = new Pair();
        pair.RunUntil(() => pair.Picture.World.Frame > 30);
        var add = new ControlAction(pair.Picture.World.GetControl("add").Index);
        CheckAllocatesNothing(5, () =>
        {
            // The peer cannot foresee the other seat's press.
            pair.Authority.SetControls(0, stackalloc ControlAction[] { add });
            Check(pair.Peer.SetControls(stackalloc ControlAction[] { add }));
            pair.Run(turns: 20);
        });
        Check(pair.Peer.Choose(new Choice(0, 2, "así")));
        pair.Run(turns: 20);

        pair.Authority.Finish();
        pair.RunUntil(() => pair.State.IsDone && pair.Picture.Stage == Stage.Ended);
        Check(pair.Peer.State.ConfirmedChecksum == pair.State.Checksum && pair.Peer.State.Rollbacks >= 10);
        Check(pair.PeerTally.Counts is [10, 10, 1] && pair.AuthorityTally.Counts is [10, 10, 1]);
        Check(pair.Closes == 1 && !pair.Peer.SetControls([add]));
    }

    public static void WhatNativeStateThrowsComesOutOfTheCall()
    {
        using var pair = new Pair();
        pair.PeerTally.OnAdvance = _ => throw new FormatException("from the game");
        Throws<FormatException>("from the game", () => pair.Run(turns: 500));
    }

    public static void NativeStateCanNeitherCallItsOwnerNorKeepItsWorld()
    {
        using var pair = new Pair();
        World kept = default;
        pair.AuthorityTally.OnAdvance = world =>
        {
            kept = world;
            pair.Authority.Finish();
        };
        Throws<InvalidOperationException>("cannot call", () => pair.Run(turns: 500));
        Throws<InvalidOperationException>("since", () => kept.GetColumn("position"));
    }

    /// <summary>Counts each seat's presses, and the choices.</summary>
    private sealed class Tally : INativeState
    {
        public byte[] Counts { get; } = new byte[3];

        public Action<World>? OnAdvance { get; set; }

        public void Advance(ReadOnlySpan<ControlAction> actions, ReadOnlySpan<Choice> choices, in World world)
        {
            OnAdvance?.Invoke(world);
            foreach (ControlAction action in actions)
            {
                Check(world.ControlAt(action.Control).Name.Is("add"));
                Counts[action.Seat]++;
            }
            foreach (Choice choice in choices)
            {
                Check(choice is { Seat: 1, Index: 2 } && choice.GetText() == "así");
                Counts[2]++;
            }
        }

        public ReadOnlySpan<byte> Save() => Counts;

        public bool Load(ReadOnlySpan<byte> saved) => saved.Length == Counts.Length && saved.TryCopyTo(Counts);
    }

    /// <summary>An authority with a local player, and a peer, in virtual time.</summary>
    private sealed class Pair : IDisposable
    {
        private const ulong Connection = 77;
        private TimeSpan now;

        public Pair()
        {
            Authority = new Authority(Games, Counter, now, AuthorityTally);
            Authority.AdmitLocal(0, "Ada");
            Authority.Reserve(1, "Bo", "a long secret");
            Authority.Connect(now, Connection);
            Peer = new Peer(SharedEngine, "a long secret", now, PeerTally);
            // Only their handles keep the callbacks alive.
            GC.Collect();
        }

        public Tally AuthorityTally { get; } = new();
        public Tally PeerTally { get; } = new();
        public Authority Authority { get; }
        public Peer Peer { get; }
        public AuthorityState State { get; private set; }
        public Picture Picture { get; private set; }
        public int Closes { get; private set; }

        public void Run(int turns)
        {
            for (int turn = 0; turn < turns; turn++)
            {
                now += TimeSpan.FromMilliseconds(16);
                while (Authority.TryPoll(out Packet packet))
                {
                    Peer.Receive(now, packet);
                }
                while (Peer.TryPoll(out Packet packet))
                {
                    Authority.Receive(now, new Packet(packet.Kind, packet.Bytes, Connection));
                }
                State = Authority.Update(now);
                Picture = Peer.Update(now);
                for (int index = 0; index < State.NewsCount; index++)
                {
                    Closes += State.NewsAt(index) is { Kind: NewsKind.Closed, Seat: 1 } ? 1 : 0;
                }
            }
        }

        public void RunUntil(Func<bool> isReached)
        {
            for (int turns = 0; !isReached(); turns++)
            {
                Check(turns < 2000);
                Run(turns: 1);
            }
        }

        public void Dispose()
        {
            Peer.Dispose();
            Authority.Dispose();
        }
    }
}
