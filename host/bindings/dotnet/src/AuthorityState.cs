using System;
using Retick.Interop;
using static Retick.Interop.NativeMethods;

namespace Retick
{
    /// <summary>An authority after an update. It lasts until the next.</summary>
    public readonly struct AuthorityState
    {
        private readonly RetickAuthorityState raw;
        private readonly AuthorityHandle handle;
        private readonly Lease lease;

        internal AuthorityState(in RetickAuthorityState raw, AuthorityHandle handle)
        {
            this.raw = raw;
            this.handle = handle;
            lease = new Lease(handle);
        }

        /// <summary>The current frame.</summary>
        public World World => new(raw.World, lease);

        /// <summary>The match's checksum at that frame.</summary>
        public ulong Checksum => raw.Checksum;

        /// <summary>Whether the match has been finished, and no peer is left.</summary>
        public bool IsDone => raw.IsDone != 0;

        /// <summary>The number of events in the frames that the update ran.</summary>
        public int EventCount => (int)raw.EventCount;

        /// <summary>The number of news items.</summary>
        public int NewsCount => (int)raw.NewsCount;

        /// <summary>The event at an index. Its schema's name says what kind it is.</summary>
        public Row EventAt(int index)
        {
            retick_authority_event_at(lease.Check(handle), (nuint)index, out RetickEvent found).Check();
            return new Row(found, lease);
        }

        /// <summary>The news item at an index.</summary>
        public News NewsAt(int index)
        {
            retick_authority_news_at(lease.Check(handle), (nuint)index, out RetickNews news).Check();
            return new News(news);
        }
    }

    /// <summary>Something that has happened to an authority.</summary>
    public readonly ref struct News
    {
        private readonly RetickNews raw;

        internal News(RetickNews raw) => this.raw = raw;

        /// <summary>What it is about.</summary>
        public NewsKind Kind => raw.Kind;

        /// <summary>The seat, if it is about one.</summary>
        public byte? Seat => raw.Seat.ToSeat();

        /// <summary>The connection, for Closed and Desync.</summary>
        public ulong Connection => raw.Connection;

        /// <summary>What has happened, in words.</summary>
        public Utf8Text Text => raw.Text.Text;
    }

    /// <summary>What a news item is about.</summary>
    public enum NewsKind
    {
        /// <summary>A line for the message list of one local seat, or of all.</summary>
        Message,
        /// <summary>A connection has ended.</summary>
        Closed,
        /// <summary>A connection's state differs from the authority's, which sends it its own.</summary>
        Desync,
        /// <summary>A script has faulted, and the frame ran without it.</summary>
        Fault,
    }
}
