using System;
using Retick.Interop;
using static Retick.Interop.NativeMethods;

namespace Retick
{
    /// <summary>
    /// Plays or watches an <see cref="Authority"/>'s match over your own transport. It has no socket
    /// or clock: each `now` is your time, from any fixed moment. Use it on one thread at a time.
    /// </summary>
    public sealed unsafe class Peer : IDisposable
    {
        private readonly PeerHandle handle;

        /// <summary>A peer on a new connection, with the token of its seat, or null to watch.</summary>
        public Peer(Engine engine, string? token, TimeSpan now, INativeState? state = null)
        {
            ulong nowUs = now.ToMicroseconds();
            Callbacks? callbacks = state == null ? null : new Callbacks(state);
            RetickNative native = callbacks?.ToNative() ?? default;
            RetickNative* given = callbacks == null ? null : &native;
            Status status = retick_peer_new(engine.Handle, token, given, nowUs, out handle);
            callbacks?.AttachTo(handle);
            status.Check();
        }

        /// <summary>How it stands with its authority.</summary>
        public PeerState State
        {
            get
            {
                Check(retick_peer_state(Idle, out RetickPeerState state));
                return new PeerState(state);
            }
        }

        private PeerHandle Idle
        {
            get
            {
                handle.Callbacks?.CheckIsIdle();
                return handle;
            }
        }

        /// <summary>Takes what has arrived.</summary>
        public void Receive(TimeSpan now, Packet packet)
        {
            fixed (byte* bytes = packet.Bytes)
            {
                Check(retick_peer_receive(Idle, now.ToMicroseconds(), packet.ToNative(bytes)));
            }
        }

        /// <summary>Gives the next picture. Then send what <see cref="TryPoll"/> gives.</summary>
        public Picture Update(TimeSpan now)
        {
            Idle.EndLeases();
            Check(retick_peer_update(handle, now.ToMicroseconds(), out RetickPicture picture));
            return new Picture(picture, new Lease(handle));
        }

        /// <summary>Gives the next thing to send, if there is one.</summary>
        public bool TryPoll(out Packet packet)
        {
            Check(retick_peer_poll_packet(Idle, out RetickPacket polled));
            packet = new Packet(polled);
            return polled.Kind != PacketKind.None;
        }

        /// <summary>
        /// As <see cref="Client.SetControls"/>. It returns false for a spectator, and while there is
        /// no connection.
        /// </summary>
        public bool SetControls(ReadOnlySpan<ControlAction> actions)
        {
            fixed (ControlAction* first = actions)
            {
                return IsTaken(retick_peer_set_controls(Idle, first, (nuint)actions.Length));
            }
        }

        /// <summary>As <see cref="Client.Choose"/>. It returns as <see cref="SetControls"/> does.</summary>
        public bool Choose(in Choice choice) => IsTaken(retick_peer_choose(Idle, choice));

        /// <summary>As <see cref="Client.Say"/>. It returns as <see cref="SetControls"/> does.</summary>
        public bool Say(string line, bool teamOnly = false) => IsTaken(retick_peer_say(Idle, line, teamOnly));

        /// <summary>Begins again on a new connection, with the same token.</summary>
        public void Reconnect(TimeSpan now) => Check(retick_peer_reconnect(Idle, now.ToMicroseconds()));

        /// <summary>Leaves the match. Send what <see cref="TryPoll"/> gives afterwards.</summary>
        public void Leave() => Check(retick_peer_leave(Idle));

        /// <summary>Frees it.</summary>
        public void Dispose() => handle.Dispose();

        // An outage is ordinary, and an exception in each of its frames would allocate.
        private bool IsTaken(Status status)
        {
            if (status == Status.Refused)
            {
                return false;
            }
            Check(status);
            return true;
        }

        private void Check(Status status)
        {
            handle.Callbacks?.Rethrow();
            status.Check();
        }
    }

    /// <summary>How a peer stands with its authority.</summary>
    public readonly struct PeerState
    {
        private readonly RetickPeerState raw;

        internal PeerState(in RetickPeerState raw) => this.raw = raw;

        /// <summary>When to update again if nothing arrives first, or MaxValue once it has ended.</summary>
        public TimeSpan Deadline => raw.DeadlineUs.ToTimeSpan();

        /// <summary>The latest frame that is final.</summary>
        public uint ConfirmedFrame => raw.ConfirmedFrame;

        /// <summary>The match's checksum at that frame.</summary>
        public ulong ConfirmedChecksum => raw.ConfirmedChecksum;

        /// <summary>The number of rollbacks so far.</summary>
        public ulong Rollbacks => raw.Rollbacks;

        /// <summary>The smoothed round trip.</summary>
        public TimeSpan RoundTrip => TimeSpan.FromMilliseconds(raw.RoundTripMs);
    }
}
