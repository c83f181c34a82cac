using System;
using Retick.Interop;
using static Retick.Interop.NativeMethods;

namespace Retick
{
    /// <summary>
    /// One player's end of a match, on this machine or on a server. Use it on one thread at a time.
    /// </summary>
    public sealed unsafe class Client : IDisposable
    {
        private readonly ClientHandle handle;

        private Client(ClientHandle handle) => this.handle = handle;

        /// <summary>Starts a match on this machine, with the player in a seat, or watching.</summary>
        public static Client Local(Library library, Launch launch, byte? seat)
        {
            retick_client_local(library.Handle, launch.ToNative(), seat ?? NoSeat, out ClientHandle handle).Check();
            return new Client(handle);
        }

        /// <summary>
        /// Begins to join a server, and returns at once. The URL is the server's page, a link to a
        /// seat or a match, or a `retick://` address.
        /// </summary>
        public static Client Join(Engine engine, string url, JoinOptions? options = null)
        {
            RetickJoinOptions given = options?.ToNative() ?? default;
            retick_client_join(engine.Handle, url, given, out ClientHandle handle).Check();
            return new Client(handle);
        }

        /// <summary>
        /// Lets time pass, and gives the next picture. It never waits for the network, but one call
        /// compiles the match's scripts. After an exception, the next picture's stage is Ended.
        /// </summary>
        public Picture Update(TimeSpan elapsed)
        {
            handle.EndLeases();
            retick_client_update(handle, elapsed.ToMicroseconds(), out RetickPicture picture).Check();
            return new Picture(picture, new Lease(handle));
        }

        /// <summary>
        /// Says what the player is doing. Holds, sticks and pointers stay active until a call leaves
        /// them out. Each press or drag counts once.
        /// </summary>
        public void SetControls(ReadOnlySpan<ControlAction> actions)
        {
            fixed (ControlAction* first = actions)
            {
                retick_client_set_controls(handle, first, (nuint)actions.Length).Check();
            }
        }

        /// <summary>Makes a choice, such as pressing a `view.button` or picking a `view.pick`.</summary>
        public void Choose(in Choice choice) => retick_client_choose(handle, choice).Check();

        /// <summary>Sends a line of chat. If it is refused, a message says why.</summary>
        public void Say(string line, bool teamOnly = false) => retick_client_say(handle, line, teamOnly).Check();

        /// <summary>Leaves the queue or the match, and ends the last picture.</summary>
        public void Leave()
        {
            handle.EndLeases();
            retick_client_leave(handle).Check();
        }

        /// <summary>Frees it. Leaving a server takes up to a second.</summary>
        public void Dispose() => handle.Dispose();
    }
}
