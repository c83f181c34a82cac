using System;
using System.Buffers;
using System.Collections.Generic;
using Retick.Interop;
using static Retick.Interop.NativeMethods;

namespace Retick
{
    /// <summary>The built-in games and your own. Threads may share it.</summary>
    public sealed class Library : IDisposable
    {
        internal readonly LibraryHandle Handle;

        private Library(LibraryHandle handle) => Handle = handle;

        /// <summary>Loads the built-in games, and those in some folders.</summary>
        public static Library Load(Engine engine, params string[] folders)
        {
            Utf8String[] paths = Array.ConvertAll(folders, folder => new Utf8String { Value = folder });
            retick_library_load(engine.Handle, paths, (nuint)paths.Length, out LibraryHandle handle).Check();
            return new Library(handle);
        }

        /// <summary>
        /// Loads the built-in games, and those in files that are in memory. Each has the path that it
        /// would have in a folder of scripts, such as "maps/yard.toml".
        /// </summary>
        public static unsafe Library FromBytes(Engine engine, IEnumerable<KeyValuePair<string, byte[]>> files)
        {
            var pins = new List<MemoryHandle>();
            var pinned = new List<RetickFile>();
            try
            {
                foreach ((string path, byte[] contents) in files)
                {
                    MemoryHandle pin = contents.AsMemory().Pin();
                    pins.Add(pin);
                    var bytes = new RetickBytes { Data = (byte*)pin.Pointer, Length = (nuint)contents.Length };
                    pinned.Add(new RetickFile { Path = path, Bytes = bytes });
                }
                nuint count = (nuint)pinned.Count;
                retick_library_from_bytes(engine.Handle, pinned.ToArray(), count, out LibraryHandle handle).Check();
                return new Library(handle);
            }
            finally
            {
                pins.ForEach(pin => pin.Dispose());
            }
        }

        /// <summary>Compiles every script, and throws with a list of what is wrong with any file.</summary>
        public void Check() => retick_library_check(Handle).Check();

        /// <summary>Frees it. Its matches go on working.</summary>
        public void Dispose() => Handle.Dispose();
    }
}
