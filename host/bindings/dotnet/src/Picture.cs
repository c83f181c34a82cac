using System;
using System.Numerics;
using Retick.Interop;
using static Retick.Interop.NativeMethods;

namespace Retick
{
    /// <summary>
    /// What is on the screen now, and what has changed since the last update. It and all that comes
    /// from it last until the next. After that its structs throw, and its spans and texts must not
    /// be used.
    /// </summary>
    public readonly unsafe struct Picture
    {
        private readonly RetickPicture raw;
        private readonly Lease lease;

        internal Picture(in RetickPicture raw, Lease lease)
        {
            this.raw = raw;
            this.lease = lease;
        }

        /// <summary>How far the player has got.</summary>
        public Stage Stage => raw.Stage;

        /// <summary>Why they wait, or why it has ended.</summary>
        public Utf8Text Reason => lease.Check(raw).Reason.Text;

        /// <summary>Whether there is a match to draw. If not, all that follows is empty.</summary>
        public bool HasWorld => raw.HasWorld != 0;

        /// <summary>
        /// Whether it starts afresh, as with new scripts or after a lost connection. Fields and
        /// controls may have moved. All earlier entities are gone, and all present ones have
        /// appeared, so handle those in that order.
        /// </summary>
        public bool IsFirst => raw.IsFirst != 0;

        /// <summary>The player's seat. A spectator has none.</summary>
        public byte? Seat => raw.Seat.ToSeat();

        /// <summary>The components, controls, players and map.</summary>
        public World World => new(raw.World, lease);

        /// <summary>Where to draw each entity that has a place, in rising order of entity.</summary>
        public ReadOnlySpan<Placed> Positions => new(lease.Check(raw).Positions, (int)raw.PositionCount);

        /// <summary>The entities that are new.</summary>
        public ReadOnlySpan<uint> Appeared => lease.Check(raw).Appeared.Span;

        /// <summary>The entities that have gone.</summary>
        public ReadOnlySpan<uint> Gone => lease.Check(raw).Gone.Span;

        /// <summary>The number of new events. Each comes exactly once.</summary>
        public int EventCount => (int)raw.EventCount;

        /// <summary>The number of new messages.</summary>
        public int MessageCount => (int)raw.MessageCount;

        /// <summary>A line to show over the match while it is not empty.</summary>
        public Utf8Text Notice => lease.Check(raw).Notice.Text;

        /// <summary>The latest fault of a script, if there has been one.</summary>
        public Utf8Text Fault => lease.Check(raw).Fault.Text;

        /// <summary>Finds where to draw an entity, if it has a place.</summary>
        public bool TryGetPosition(uint entity, out Vector2 at)
        {
            Placed* placed = retick_picture_position(lease.Check(raw), entity);
            at = placed == null ? default : placed->At;
            return placed != null;
        }

        /// <summary>The changes to a component.</summary>
        public Changes GetChanges(string component)
        {
            retick_picture_changes(lease.Check(raw), component, out RetickChanges changes).Check();
            return new Changes(changes);
        }

        /// <summary>The event at an index. Its schema's name says what kind it is.</summary>
        public Row EventAt(int index)
        {
            retick_picture_event_at(lease.Check(raw), (nuint)index, out RetickEvent found).Check();
            return new Row(found, lease);
        }

        /// <summary>The message at an index.</summary>
        public Message MessageAt(int index)
        {
            retick_picture_message_at(lease.Check(raw), (nuint)index, out RetickMessage message).Check();
            return new Message(message);
        }
    }

    /// <summary>How far a client or a peer has got.</summary>
    public enum Stage
    {
        /// <summary>It waits for a match.</summary>
        Queued,
        /// <summary>It is connecting, fetching files or catching up.</summary>
        Loading,
        /// <summary>It is in the match.</summary>
        Playing,
        /// <summary>It has left the match, or has lost it.</summary>
        Ended,
    }

    /// <summary>Where to draw an entity: blended between frames, with corrections smoothed.</summary>
    public readonly struct Placed
    {
        /// <summary>The entity.</summary>
        public uint Entity { get; }

        /// <summary>Its place on the map.</summary>
        public Vector2 At { get; }
    }

    /// <summary>How one component's rows have changed since the last update.</summary>
    public readonly ref struct Changes
    {
        private readonly RetickChanges raw;

        internal Changes(RetickChanges raw) => this.raw = raw;

        /// <summary>The entities that have gained it.</summary>
        public ReadOnlySpan<uint> Added => raw.Added.Span;

        /// <summary>Those whose row is different.</summary>
        public ReadOnlySpan<uint> Changed => raw.Changed.Span;

        /// <summary>Those that have lost it.</summary>
        public ReadOnlySpan<uint> Removed => raw.Removed.Span;
    }

    /// <summary>A line of chat, or a line from the server.</summary>
    public readonly ref struct Message
    {
        private readonly RetickMessage raw;

        internal Message(RetickMessage raw) => this.raw = raw;

        /// <summary>Who said it. It is empty unless a player did.</summary>
        public Utf8Text Name => raw.Name.Text;

        /// <summary>What was said.</summary>
        public Utf8Text Text => raw.Text.Text;
    }
}
