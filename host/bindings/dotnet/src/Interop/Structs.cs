// The structs of retick.h, under the same names. A test compares their layouts with the header's.
// A `bool` is a `byte` in those that a frame uses, so that they are passed without conversion.

using System;
using System.Numerics;
using System.Runtime.InteropServices;

// The library assigns these fields.
#pragma warning disable CS0649

namespace Retick.Interop
{
    internal unsafe struct RetickText
    {
        public byte* Data;
        public nuint Length;

        public readonly Utf8Text Text => new(new ReadOnlySpan<byte>(Data, (int)Length));
    }

    internal unsafe struct RetickBytes
    {
        public byte* Data;
        public nuint Length;

        public readonly ReadOnlySpan<byte> Span => new(Data, checked((int)Length));
    }

    internal unsafe struct RetickEntities
    {
        public uint* Ids;
        public nuint Count;

        public readonly ReadOnlySpan<uint> Span => new(Ids, (int)Count);
    }

    /// <summary>An item of an array of strings, which the runtime cannot pass as UTF-8.</summary>
    internal struct Utf8String
    {
        [MarshalAs(UnmanagedType.LPUTF8Str)] public string Value;
    }

    internal struct RetickEngineOptions
    {
        [MarshalAs(UnmanagedType.LPUTF8Str)] public string? CacheFolder;
        public byte LooseLimits;
    }

    internal struct RetickFile
    {
        [MarshalAs(UnmanagedType.LPUTF8Str)] public string Path;
        public RetickBytes Bytes;
    }

    internal struct RetickLaunch
    {
        [MarshalAs(UnmanagedType.LPUTF8Str)] public string Variant;
        [MarshalAs(UnmanagedType.LPUTF8Str)] public string? Map;
        public ulong Seed;
        public ulong ComputerSeats;
        public uint Seats;
    }

    internal struct RetickJoinOptions
    {
        [MarshalAs(UnmanagedType.LPUTF8Str)] public string? Name;
        [MarshalAs(UnmanagedType.LPUTF8Str)] public string? Variant;
        [MarshalAs(UnmanagedType.LPUTF8Str)] public string? Order;
        [MarshalAs(UnmanagedType.LPUTF8Str)] public string? Picks;
        [MarshalAs(UnmanagedType.LPUTF8Str)] public string? Invite;
        [MarshalAs(UnmanagedType.LPUTF8Str)] public string? DataFolder;
        [MarshalAs(UnmanagedType.LPUTF8Str)] public string? TrustFile;
        public byte Spectate;
        public byte ViewsOnly;
    }

    internal unsafe struct RetickFrameLog
    {
        public ControlAction* Actions;
        public nuint ActionCount;
        public Choice* Choices;
        public nuint ChoiceCount;
    }

    internal struct RetickReport
    {
        public nuint EventCount;
        public nuint LineCount;
        public nuint FaultCount;
    }

    internal struct RetickSchema
    {
        public RetickText Name;
        public nuint RowWords;
        public nuint FieldCount;
        public IntPtr _Schema;
    }

    internal struct RetickField
    {
        public RetickText Name;
        public nuint Offset;
        public nuint Words;
        public FieldKind Kind;
    }

    internal unsafe struct RetickColumn
    {
        public RetickSchema Schema;
        public RetickEntities Entities;
        public uint* Words;
    }

    internal unsafe struct RetickEvent
    {
        public RetickSchema Schema;
        public uint* Words;
    }

    internal unsafe struct RetickWorld
    {
        public RetickText Title;
        public uint Frame;
        public uint Tick;
        public Vector2 MapSize;
        public nuint ColumnCount;
        public nuint ControlCount;
        public nuint PlayerCount;
        public nuint WallCount;
        public uint* Ranks;
        public nuint RankCount;
        public byte IsOver;
        public IntPtr _Match;
        public IntPtr _Picture;
    }

    internal struct RetickControl
    {
        public RetickText Name;
        public RetickText Label;
        public RetickText Key;
        public ControlKind Kind;
        public byte Index;
    }

    internal struct RetickPlayer
    {
        public RetickText Name;
        public uint Team;
        public byte IsComputer;
        public byte HasLeft;
    }

    internal unsafe struct RetickPicture
    {
        public Stage Stage;
        public RetickText Reason;
        public byte HasWorld;
        public byte IsFirst;
        public byte Seat;
        public RetickWorld World;
        public Placed* Positions;
        public nuint PositionCount;
        public RetickEntities Appeared;
        public RetickEntities Gone;
        public nuint EventCount;
        public nuint MessageCount;
        public RetickText Notice;
        public RetickText Fault;
    }

    internal struct RetickChanges
    {
        public RetickEntities Added;
        public RetickEntities Changed;
        public RetickEntities Removed;
    }

    internal struct RetickMessage
    {
        public RetickText Name;
        public RetickText Text;
    }

    internal struct RetickNative
    {
        public IntPtr Context;
        public IntPtr Advance;
        public IntPtr Save;
        public IntPtr Load;
    }

    internal struct RetickPacket
    {
        public PacketKind Kind;
        public ulong Connection;
        public RetickBytes Bytes;
    }

    internal struct RetickAuthorityState
    {
        public RetickWorld World;
        public ulong Checksum;
        public nuint EventCount;
        public nuint NewsCount;
        public byte IsDone;
    }

    internal struct RetickNews
    {
        public NewsKind Kind;
        public byte Seat;
        public ulong Connection;
        public RetickText Text;
    }

    internal struct RetickPeerState
    {
        public ulong DeadlineUs;
        public ulong ConfirmedChecksum;
        public ulong Rollbacks;
        public uint ConfirmedFrame;
        public float RoundTripMs;
    }
}
