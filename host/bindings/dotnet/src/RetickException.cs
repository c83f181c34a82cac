using System;

namespace Retick
{
    /// <summary>How a call went.</summary>
    public enum Status
    {
        /// <summary>It succeeded.</summary>
        Ok,
        /// <summary>An argument is null or out of range. Nothing has changed.</summary>
        InvalidArgument,
        /// <summary>Nothing has that name or index.</summary>
        NotFound,
        /// <summary>A folder, script, map, variant or saved match cannot be used.</summary>
        File,
        /// <summary>The match cannot start, step, go back to that frame or load that state.</summary>
        Match,
        /// <summary>A server cannot be joined, or a match between machines cannot go on.</summary>
        Network,
        /// <summary>The player cannot do that now, for example before they have their seat.</summary>
        Refused,
        /// <summary>The system cannot run scripts, or the native library is of another version.</summary>
        System,
        /// <summary>A bug in Retick. Dispose of the object, and do nothing else with it.</summary>
        Panic,
    }

    /// <summary>A failure of the library. Its message gives the cause.</summary>
    public sealed class RetickException : Exception
    {
        internal RetickException(Status status, string message) : base(message) => Status = status;

        /// <summary>The kind of failure.</summary>
        public Status Status { get; }
    }
}
