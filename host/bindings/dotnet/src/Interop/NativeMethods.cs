// The functions of retick.h, which documents them. A test compares these with the header.

using System;
using System.Runtime.InteropServices;

// The analyser takes UTF-8 for an ANSI code page, which could change letters.
#pragma warning disable CA2101

namespace Retick.Interop
{
    internal static unsafe class NativeMethods
    {
        public const uint AbiVersion = 1;
        public const byte NoSeat = 255;

        private const string Name = "retick";
        private const CallingConvention Cdecl = CallingConvention.Cdecl;
        private const UnmanagedType Utf8 = UnmanagedType.LPUTF8Str;

        [DllImport(Name, CallingConvention = Cdecl)]
        public static extern uint retick_abi_version();

        [DllImport(Name, CallingConvention = Cdecl)]
        public static extern IntPtr retick_last_error();

        [DllImport(Name, CallingConvention = Cdecl)]
        public static extern Status retick_engine_new(
            in RetickEngineOptions options, out EngineHandle engine);

        [DllImport(Name, CallingConvention = Cdecl)]
        public static extern void retick_engine_free(IntPtr engine);

        [DllImport(Name, CallingConvention = Cdecl)]
        public static extern Status retick_library_load(
            EngineHandle engine, [In] Utf8String[] folders, nuint count, out LibraryHandle library);

        [DllImport(Name, CallingConvention = Cdecl)]
        public static extern Status retick_library_from_bytes(
            EngineHandle engine, [In] RetickFile[] files, nuint count, out LibraryHandle library);

        [DllImport(Name, CallingConvention = Cdecl)]
        public static extern Status retick_library_check(LibraryHandle library);

        [DllImport(Name, CallingConvention = Cdecl)]
        public static extern void retick_library_free(IntPtr library);

        [DllImport(Name, CallingConvention = Cdecl)]
        public static extern Status retick_match_new(
            LibraryHandle library, in RetickLaunch launch, ushort history, out MatchHandle game);

        [DllImport(Name, CallingConvention = Cdecl)]
        public static extern Status retick_match_step(
            MatchHandle game, in RetickFrameLog log, out RetickReport report);

        [DllImport(Name, CallingConvention = Cdecl)]
        public static extern Status retick_match_event_at(
            MatchHandle game, nuint index, out RetickEvent found);

        [DllImport(Name, CallingConvention = Cdecl)]
        public static extern Status retick_match_line_at(
            MatchHandle game, nuint index, out RetickText line);

        [DllImport(Name, CallingConvention = Cdecl)]
        public static extern Status retick_match_world(MatchHandle game, out RetickWorld world);

        [DllImport(Name, CallingConvention = Cdecl)]
        public static extern Status retick_match_frame_length(MatchHandle game, out ulong lengthUs);

        [DllImport(Name, CallingConvention = Cdecl)]
        public static extern Status retick_match_rewind(MatchHandle game, uint frame);

        [DllImport(Name, CallingConvention = Cdecl)]
        public static extern Status retick_match_checksum(
            MatchHandle game, uint frame, out ulong checksum);

        [DllImport(Name, CallingConvention = Cdecl)]
        public static extern Status retick_match_save(MatchHandle game, out RetickBytes saved);

        [DllImport(Name, CallingConvention = Cdecl)]
        public static extern Status retick_match_load(MatchHandle game, byte* bytes, nuint length);

        [DllImport(Name, CallingConvention = Cdecl)]
        public static extern void retick_match_free(IntPtr game);

        [DllImport(Name, CallingConvention = Cdecl)]
        public static extern Status retick_world_column(
            in RetickWorld world, [MarshalAs(Utf8)] string name, out RetickColumn column);

        [DllImport(Name, CallingConvention = Cdecl)]
        public static extern Status retick_world_column_at(
            in RetickWorld world, nuint index, out RetickColumn column);

        [DllImport(Name, CallingConvention = Cdecl)]
        public static extern Status retick_world_control(
            in RetickWorld world, [MarshalAs(Utf8)] string name, out RetickControl control);

        [DllImport(Name, CallingConvention = Cdecl)]
        public static extern Status retick_world_control_at(
            in RetickWorld world, nuint index, out RetickControl control);

        [DllImport(Name, CallingConvention = Cdecl)]
        public static extern Status retick_world_player_at(
            in RetickWorld world, nuint seat, out RetickPlayer player);

        [DllImport(Name, CallingConvention = Cdecl)]
        public static extern Status retick_world_wall_at(
            in RetickWorld world, nuint index, out Rect wall);

        [DllImport(Name, CallingConvention = Cdecl)]
        public static extern Status retick_schema_field(
            in RetickSchema schema, [MarshalAs(Utf8)] string name, out RetickField field);

        [DllImport(Name, CallingConvention = Cdecl)]
        public static extern Status retick_schema_field_at(
            in RetickSchema schema, nuint index, out RetickField field);

        [DllImport(Name, CallingConvention = Cdecl)]
        public static extern uint* retick_column_row(in RetickColumn column, uint entity);

        [DllImport(Name, CallingConvention = Cdecl)]
        public static extern RetickText retick_row_text(uint* row, in RetickField field);

        [DllImport(Name, CallingConvention = Cdecl)]
        public static extern Status retick_picture_changes(
            in RetickPicture picture, [MarshalAs(Utf8)] string name, out RetickChanges changes);

        [DllImport(Name, CallingConvention = Cdecl)]
        public static extern Placed* retick_picture_position(in RetickPicture picture, uint entity);

        [DllImport(Name, CallingConvention = Cdecl)]
        public static extern Status retick_picture_event_at(
            in RetickPicture picture, nuint index, out RetickEvent found);

        [DllImport(Name, CallingConvention = Cdecl)]
        public static extern Status retick_picture_message_at(
            in RetickPicture picture, nuint index, out RetickMessage message);

        [DllImport(Name, CallingConvention = Cdecl)]
        public static extern Status retick_client_local(
            LibraryHandle library, in RetickLaunch launch, byte seat, out ClientHandle client);

        [DllImport(Name, CallingConvention = Cdecl)]
        public static extern Status retick_client_join(
            EngineHandle engine,
            [MarshalAs(Utf8)] string url,
            in RetickJoinOptions options,
            out ClientHandle client);

        [DllImport(Name, CallingConvention = Cdecl)]
        public static extern Status retick_client_update(
            ClientHandle client, ulong elapsedUs, out RetickPicture picture);

        [DllImport(Name, CallingConvention = Cdecl)]
        public static extern Status retick_client_set_controls(
            ClientHandle client, ControlAction* actions, nuint count);

        [DllImport(Name, CallingConvention = Cdecl)]
        public static extern Status retick_client_choose(ClientHandle client, in Choice choice);

        [DllImport(Name, CallingConvention = Cdecl)]
        public static extern Status retick_client_say(
            ClientHandle client,
            [MarshalAs(Utf8)] string line,
            [MarshalAs(UnmanagedType.U1)] bool teamOnly);

        [DllImport(Name, CallingConvention = Cdecl)]
        public static extern Status retick_client_leave(ClientHandle client);

        [DllImport(Name, CallingConvention = Cdecl)]
        public static extern void retick_client_free(IntPtr client);

        [DllImport(Name, CallingConvention = Cdecl)]
        public static extern Status retick_authority_new(
            LibraryHandle library,
            in RetickLaunch launch,
            RetickNative* native,
            ulong nowUs,
            out AuthorityHandle authority);

        [DllImport(Name, CallingConvention = Cdecl)]
        public static extern Status retick_authority_reserve(
            AuthorityHandle authority,
            byte seat,
            [MarshalAs(Utf8)] string name,
            [MarshalAs(Utf8)] string token);

        [DllImport(Name, CallingConvention = Cdecl)]
        public static extern Status retick_authority_admit_local(
            AuthorityHandle authority, byte seat, [MarshalAs(Utf8)] string name);

        [DllImport(Name, CallingConvention = Cdecl)]
        public static extern Status retick_authority_connect(
            AuthorityHandle authority, ulong nowUs, ulong connection);

        [DllImport(Name, CallingConvention = Cdecl)]
        public static extern Status retick_authority_receive(
            AuthorityHandle authority, ulong nowUs, in RetickPacket packet);

        [DllImport(Name, CallingConvention = Cdecl)]
        public static extern Status retick_authority_update(
            AuthorityHandle authority, ulong nowUs, out RetickAuthorityState state);

        [DllImport(Name, CallingConvention = Cdecl)]
        public static extern Status retick_authority_poll_packet(
            AuthorityHandle authority, out RetickPacket packet);

        [DllImport(Name, CallingConvention = Cdecl)]
        public static extern Status retick_authority_deadline(
            AuthorityHandle authority, out ulong deadlineUs);

        [DllImport(Name, CallingConvention = Cdecl)]
        public static extern Status retick_authority_event_at(
            AuthorityHandle authority, nuint index, out RetickEvent found);

        [DllImport(Name, CallingConvention = Cdecl)]
        public static extern Status retick_authority_news_at(
            AuthorityHandle authority, nuint index, out RetickNews news);

        [DllImport(Name, CallingConvention = Cdecl)]
        public static extern Status retick_authority_set_controls(
            AuthorityHandle authority, byte seat, ControlAction* actions, nuint count);

        [DllImport(Name, CallingConvention = Cdecl)]
        public static extern Status retick_authority_choose(
            AuthorityHandle authority, byte seat, in Choice choice);

        [DllImport(Name, CallingConvention = Cdecl)]
        public static extern Status retick_authority_say(
            AuthorityHandle authority,
            byte seat,
            [MarshalAs(Utf8)] string line,
            [MarshalAs(UnmanagedType.U1)] bool teamOnly);

        [DllImport(Name, CallingConvention = Cdecl)]
        public static extern Status retick_authority_finish(AuthorityHandle authority);

        [DllImport(Name, CallingConvention = Cdecl)]
        public static extern void retick_authority_free(IntPtr authority);

        [DllImport(Name, CallingConvention = Cdecl)]
        public static extern Status retick_peer_new(
            EngineHandle engine,
            [MarshalAs(Utf8)] string? token,
            RetickNative* native,
            ulong nowUs,
            out PeerHandle peer);

        [DllImport(Name, CallingConvention = Cdecl)]
        public static extern Status retick_peer_receive(
            PeerHandle peer, ulong nowUs, in RetickPacket packet);

        [DllImport(Name, CallingConvention = Cdecl)]
        public static extern Status retick_peer_update(
            PeerHandle peer, ulong nowUs, out RetickPicture picture);

        [DllImport(Name, CallingConvention = Cdecl)]
        public static extern Status retick_peer_poll_packet(
            PeerHandle peer, out RetickPacket packet);

        [DllImport(Name, CallingConvention = Cdecl)]
        public static extern Status retick_peer_state(PeerHandle peer, out RetickPeerState state);

        [DllImport(Name, CallingConvention = Cdecl)]
        public static extern Status retick_peer_set_controls(
            PeerHandle peer, ControlAction* actions, nuint count);

        [DllImport(Name, CallingConvention = Cdecl)]
        public static extern Status retick_peer_choose(PeerHandle peer, in Choice choice);

        [DllImport(Name, CallingConvention = Cdecl)]
        public static extern Status retick_peer_say(
            PeerHandle peer,
            [MarshalAs(Utf8)] string line,
            [MarshalAs(UnmanagedType.U1)] bool teamOnly);

        [DllImport(Name, CallingConvention = Cdecl)]
        public static extern Status retick_peer_reconnect(PeerHandle peer, ulong nowUs);

        [DllImport(Name, CallingConvention = Cdecl)]
        public static extern Status retick_peer_leave(PeerHandle peer);

        [DllImport(Name, CallingConvention = Cdecl)]
        public static extern void retick_peer_free(IntPtr peer);
    }
}
