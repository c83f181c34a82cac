using System;

namespace Retick
{
    /// <summary>
    /// State of your own, which is stepped, rolled back, checksummed and sent to joiners with the
    /// match. It must follow from what <see cref="Advance"/> is given alone.
    /// </summary>
    /// <remarks>
    /// Its methods run inside calls on the authority or peer, and cannot use that object. What they
    /// throw comes out of that call.
    /// </remarks>
    public interface INativeState
    {
        /// <summary>Runs one frame, just after the match has. A peer may undo it later.</summary>
        void Advance(ReadOnlySpan<ControlAction> actions, ReadOnlySpan<Choice> choices, in World world);

        /// <summary>
        /// The whole state, which is copied at once. It runs after every frame. Equal states must
        /// give equal bytes.
        /// </summary>
        ReadOnlySpan<byte> Save();

        /// <summary>Replaces the state. Return false for bad bytes, which the network may bring.</summary>
        bool Load(ReadOnlySpan<byte> saved);
    }
}
