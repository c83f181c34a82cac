using System;
using System.Runtime.InteropServices;
using static Retick.Interop.NativeMethods;

namespace Retick.Interop
{
    /// <summary>An object of the library, which is freed once, and never during a call.</summary>
    internal abstract class Handle : SafeHandle
    {
        protected Handle() : base(IntPtr.Zero, ownsHandle: true) { }

        public override bool IsInvalid => handle == IntPtr.Zero;

        /// <summary>How often the object has changed, which ends what was borrowed.</summary>
        public long Version { get; private set; }

        /// <summary>The native state that the library calls back, if any.</summary>
        public Callbacks? Callbacks { get; set; }

        public void EndLeases() => Version++;

        protected abstract void Free();

        protected sealed override bool ReleaseHandle()
        {
            Free();
            Callbacks?.Free();
            return true;
        }
    }

    internal sealed class EngineHandle : Handle
    {
        protected override void Free() => retick_engine_free(handle);
    }

    internal sealed class LibraryHandle : Handle
    {
        protected override void Free() => retick_library_free(handle);
    }

    internal sealed class MatchHandle : Handle
    {
        protected override void Free() => retick_match_free(handle);
    }

    internal sealed class ClientHandle : Handle
    {
        protected override void Free() => retick_client_free(handle);
    }

    internal sealed class AuthorityHandle : Handle
    {
        protected override void Free() => retick_authority_free(handle);
    }

    internal sealed class PeerHandle : Handle
    {
        protected override void Free() => retick_peer_free(handle);
    }
}
