using System;
using Retick.Interop;

namespace Retick
{
    /// <summary>How a packet travels.</summary>
    public enum PacketKind
    {
        /// <summary>There is nothing more to send.</summary>
        None,
        /// <summary>Up to 1,100 bytes, which the transport may lose, duplicate and reorder.</summary>
        Datagram,
        /// <summary>Up to 17 KiB, which the transport must deliver whole, once and in order.</summary>
        Message,
        /// <summary>Outgoing: close the connection after its messages. Incoming: it has closed.</summary>
        Close,
    }

    /// <summary>Something to send, or something that has arrived.</summary>
    public readonly ref struct Packet
    {
        /// <summary>A packet that has arrived. Only an authority needs its connection.</summary>
        public Packet(PacketKind kind, ReadOnlySpan<byte> bytes, ulong connection = 0)
        {
            Kind = kind;
            Bytes = bytes;
            Connection = connection;
        }

        internal Packet(RetickPacket raw) : this(raw.Kind, raw.Bytes.Span, raw.Connection) { }

        /// <summary>How it travels.</summary>
        public PacketKind Kind { get; }

        /// <summary>The contents. Those of a polled packet last until the next poll.</summary>
        public ReadOnlySpan<byte> Bytes { get; }

        /// <summary>The number that you gave <see cref="Authority.Connect"/>.</summary>
        public ulong Connection { get; }

        internal unsafe RetickPacket ToNative(byte* pinned) => new()
        {
            Kind = Kind,
            Connection = Connection,
            Bytes = new RetickBytes { Data = pinned, Length = (nuint)Bytes.Length },
        };
    }
}
