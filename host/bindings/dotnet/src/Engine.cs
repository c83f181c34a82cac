using System;
using Retick.Interop;
using static Retick.Interop.NativeMethods;

namespace Retick
{
    /// <summary>Compiles scripts, and sets their limits. Threads may share it.</summary>
    public sealed class Engine : IDisposable
    {
        internal readonly EngineHandle Handle;

        /// <summary>Creates an engine. One is enough for a program.</summary>
        /// <param name="cacheFolder">
        /// Where to keep compiled code between runs. Whoever can write there can run code in this
        /// process.
        /// </param>
        /// <param name="looseLimits">
        /// Allows scripts more than any server does. Set it for clients that join and for peers, so
        /// that they find no fault where the authority found none.
        /// </param>
        public Engine(string? cacheFolder = null, bool looseLimits = false)
        {
            uint version = retick_abi_version();
            if (version != AbiVersion)
            {
                string message = $"the native library has ABI version {version}, not {AbiVersion}";
                throw new RetickException(Status.System, message);
            }
            var options = new RetickEngineOptions { CacheFolder = cacheFolder, LooseLimits = looseLimits.ToByte() };
            retick_engine_new(options, out Handle).Check();
        }

        /// <summary>Frees it. What was made from it goes on working.</summary>
        public void Dispose() => Handle.Dispose();
    }
}
