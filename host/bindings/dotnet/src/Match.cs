using System;
using Retick.Interop;
using static Retick.Interop.NativeMethods;

namespace Retick
{
    /// <summary>A match that you step, roll back, save and load. Use it on one thread at a time.</summary>
    public sealed unsafe class Match : IDisposable
    {
        private readonly MatchHandle handle;

        /// <summary>
        /// Starts a match at frame 0, which retains so many frames to go back to. The first match of
        /// a game compiles its scripts, which can take seconds.
        /// </summary>
        public Match(Library library, Launch launch, ushort history = 16)
        {
            retick_match_new(library.Handle, launch.ToNative(), history, out handle).Check();
            retick_match_frame_length(handle, out ulong lengthUs).Check();
            FrameLength = lengthUs.ToTimeSpan();
        }

        /// <summary>How often to step.</summary>
        public TimeSpan FrameLength { get; }

        /// <summary>The current frame. It lasts until the next step, rewind or load.</summary>
        public World World
        {
            get
            {
                retick_match_world(handle, out RetickWorld world).Check();
                return new World(world, new Lease(handle));
            }
        }

        /// <summary>Runs one frame, with these controls active and all others idle.</summary>
        public Report Step(ReadOnlySpan<ControlAction> actions = default, ReadOnlySpan<Choice> choices = default)
        {
            handle.EndLeases();
            fixed (ControlAction* firstAction = actions)
            fixed (Choice* firstChoice = choices)
            {
                var log = new RetickFrameLog
                {
                    Actions = firstAction,
                    ActionCount = (nuint)actions.Length,
                    Choices = firstChoice,
                    ChoiceCount = (nuint)choices.Length,
                };
                retick_match_step(handle, log, out RetickReport report).Check();
                return new Report(report, handle);
            }
        }

        /// <summary>Goes back to a retained frame, scripts' memory and all.</summary>
        public void Rewind(uint frame)
        {
            handle.EndLeases();
            retick_match_rewind(handle, frame).Check();
        }

        /// <summary>The hash of the whole state at a retained frame.</summary>
        public ulong Checksum(uint frame)
        {
            retick_match_checksum(handle, frame, out ulong checksum).Check();
            return checksum;
        }

        /// <summary>The whole state of the current frame, which any machine can load.</summary>
        public byte[] Save()
        {
            retick_match_save(handle, out RetickBytes saved).Check();
            byte[] copy = saved.Span.ToArray();
            // The bytes belong to the match, which must not be collected while they are copied.
            GC.KeepAlive(handle);
            return copy;
        }

        /// <summary>Loads what a match of the same launch has saved. A failure changes nothing.</summary>
        public void Load(ReadOnlySpan<byte> saved)
        {
            handle.EndLeases();
            fixed (byte* bytes = saved)
            {
                retick_match_load(handle, bytes, (nuint)saved.Length).Check();
            }
        }

        /// <summary>Frees it.</summary>
        public void Dispose() => handle.Dispose();
    }

    /// <summary>What a frame gave, without what an earlier run of it gave. It lasts until the next.</summary>
    public readonly struct Report
    {
        private readonly RetickReport raw;
        private readonly MatchHandle handle;
        private readonly Lease lease;

        internal Report(in RetickReport raw, MatchHandle handle)
        {
            this.raw = raw;
            this.handle = handle;
            lease = new Lease(handle);
        }

        /// <summary>The number of events.</summary>
        public int EventCount => (int)raw.EventCount;

        /// <summary>The number of lines: first the faults, and then what scripts logged.</summary>
        public int LineCount => (int)raw.LineCount;

        /// <summary>The number of scripts that faulted, and that the frame ran without.</summary>
        public int FaultCount => (int)raw.FaultCount;

        /// <summary>The event at an index. Its schema's name says what kind it is.</summary>
        public Row EventAt(int index)
        {
            retick_match_event_at(lease.Check(handle), (nuint)index, out RetickEvent found).Check();
            return new Row(found, lease);
        }

        /// <summary>The line at an index.</summary>
        public Utf8Text LineAt(int index)
        {
            retick_match_line_at(lease.Check(handle), (nuint)index, out RetickText line).Check();
            return line.Text;
        }
    }
}
