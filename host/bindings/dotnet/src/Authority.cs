using System;
using Retick.Interop;
using static Retick.Interop.NativeMethods;

namespace Retick
{
    /// <summary>
    /// Runs the reference copy of a match over your own transport. It has no socket or clock: each
    /// `now` is your time, from any fixed moment. Use it on one thread at a time.
    /// </summary>
    public sealed unsafe class Authority : IDisposable
    {
        private readonly AuthorityHandle handle;

        /// <summary>Sets a match up. It starts once each person is there, or after 20 seconds.</summary>
        public Authority(Library library, Launch launch, TimeSpan now, INativeState? state = null)
        {
            ulong nowUs = now.ToMicroseconds();
            Callbacks? callbacks = state == null ? null : new Callbacks(state);
            RetickNative native = callbacks?.ToNative() ?? default;
            RetickNative* given = callbacks == null ? null : &native;
            Status status = retick_authority_new(library.Handle, launch.ToNative(), given, nowUs, out handle);
            callbacks?.AttachTo(handle);
            callbacks?.Rethrow();
            status.Check();
        }

        /// <summary>When to update again if nothing arrives first. Ask after polling.</summary>
        public TimeSpan Deadline
        {
            get
            {
                Check(retick_authority_deadline(Idle, out ulong deadlineUs));
                return deadlineUs.ToTimeSpan();
            }
        }

        private AuthorityHandle Idle
        {
            get
            {
                handle.Callbacks?.CheckIsIdle();
                return handle;
            }
        }

        /// <summary>Lets the peer that shows a token play a seat. It must be unguessable.</summary>
        public void Reserve(byte seat, string name, string token) =>
            Check(retick_authority_reserve(Idle, seat, name, token));

        /// <summary>Gives a seat to a player on this machine.</summary>
        public void AdmitLocal(byte seat, string name) => Check(retick_authority_admit_local(Idle, seat, name));

        /// <summary>Takes a new connection, under a number of your choice.</summary>
        public void Connect(TimeSpan now, ulong connection) =>
            Check(retick_authority_connect(Idle, now.ToMicroseconds(), connection));

        /// <summary>Takes what has arrived on a connection.</summary>
        public void Receive(TimeSpan now, Packet packet)
        {
            fixed (byte* bytes = packet.Bytes)
            {
                Check(retick_authority_receive(Idle, now.ToMicroseconds(), packet.ToNative(bytes)));
            }
        }

        /// <summary>Runs the frames that are due. Then send what <see cref="TryPoll"/> gives.</summary>
        public AuthorityState Update(TimeSpan now)
        {
            Idle.EndLeases();
            Check(retick_authority_update(handle, now.ToMicroseconds(), out RetickAuthorityState state));
            return new AuthorityState(state, handle);
        }

        /// <summary>Gives the next thing to send, if there is one.</summary>
        public bool TryPoll(out Packet packet)
        {
            Check(retick_authority_poll_packet(Idle, out RetickPacket polled));
            packet = new Packet(polled);
            return polled.Kind != PacketKind.None;
        }

        /// <summary>As <see cref="Client.SetControls"/>, for a local seat.</summary>
        public void SetControls(byte seat, ReadOnlySpan<ControlAction> actions)
        {
            fixed (ControlAction* first = actions)
            {
                Check(retick_authority_set_controls(Idle, seat, first, (nuint)actions.Length));
            }
        }

        /// <summary>As <see cref="Client.Choose"/>, for a local seat.</summary>
        public void Choose(byte seat, in Choice choice) => Check(retick_authority_choose(Idle, seat, choice));

        /// <summary>As <see cref="Client.Say"/>, for a local seat.</summary>
        public void Say(byte seat, string line, bool teamOnly = false) =>
            Check(retick_authority_say(Idle, seat, line, teamOnly));

        /// <summary>Runs no more frames. Go on with the usual calls until it is done.</summary>
        public void Finish() => Check(retick_authority_finish(Idle));

        /// <summary>Frees it.</summary>
        public void Dispose() => handle.Dispose();

        private void Check(Status status)
        {
            handle.Callbacks?.Rethrow();
            status.Check();
        }
    }
}
