using System;
using System.Numerics;
using Retick.Interop;
using static Retick.Interop.NativeMethods;

namespace Retick
{
    /// <summary>
    /// One frame of a match, to read. It and all that comes from it last until the match next
    /// changes. After that its structs throw, and its spans and texts must not be used.
    /// </summary>
    public readonly unsafe struct World
    {
        private readonly RetickWorld raw;
        private readonly Lease lease;

        internal World(in RetickWorld raw, Lease lease)
        {
            this.raw = raw;
            this.lease = lease;
        }

        /// <summary>The game's name, as players see it.</summary>
        public Utf8Text Title => lease.Check(raw).Title.Text;

        /// <summary>The number of frames that have run.</summary>
        public uint Frame => raw.Frame;

        /// <summary>The game's own clock. It equals the frame until a server loads a save.</summary>
        public uint Tick => raw.Tick;

        /// <summary>The map's bottom right corner. The top left is 0, 0.</summary>
        public Vector2 MapSize => raw.MapSize;

        /// <summary>Whether the match is over.</summary>
        public bool IsOver => raw.IsOver != 0;

        /// <summary>Each team's rank once it is over, with 0 for the winners.</summary>
        public ReadOnlySpan<uint> Ranks => new(lease.Check(raw).Ranks, (int)raw.RankCount);

        /// <summary>The number of components.</summary>
        public int ColumnCount => (int)raw.ColumnCount;

        /// <summary>The number of controls.</summary>
        public int ControlCount => (int)raw.ControlCount;

        /// <summary>The number of seats.</summary>
        public int PlayerCount => (int)raw.PlayerCount;

        /// <summary>The number of walls.</summary>
        public int WallCount => (int)raw.WallCount;

        /// <summary>Finds a component's column, or throws.</summary>
        public Column GetColumn(string name)
        {
            retick_world_column(lease.Check(raw), name, out RetickColumn column).Check();
            return new Column(column, lease);
        }

        /// <summary>Finds a component's column. If the game has none, the column is empty.</summary>
        public bool TryGetColumn(string name, out Column column)
        {
            bool isFound = retick_world_column(lease.Check(raw), name, out RetickColumn found).IsFound();
            column = new Column(found, lease);
            return isFound;
        }

        /// <summary>The column at an index.</summary>
        public Column ColumnAt(int index)
        {
            retick_world_column_at(lease.Check(raw), (nuint)index, out RetickColumn column).Check();
            return new Column(column, lease);
        }

        /// <summary>Finds a control, or throws.</summary>
        public Control GetControl(string name)
        {
            retick_world_control(lease.Check(raw), name, out RetickControl control).Check();
            return new Control(control, lease);
        }

        /// <summary>The control at an index.</summary>
        public Control ControlAt(int index)
        {
            retick_world_control_at(lease.Check(raw), (nuint)index, out RetickControl control).Check();
            return new Control(control, lease);
        }

        /// <summary>Who is in a seat.</summary>
        public Player PlayerAt(int seat)
        {
            retick_world_player_at(lease.Check(raw), (nuint)seat, out RetickPlayer player).Check();
            return new Player(player, lease);
        }

        /// <summary>The wall at an index.</summary>
        public Rect WallAt(int index)
        {
            retick_world_wall_at(lease.Check(raw), (nuint)index, out Rect wall).Check();
            return wall;
        }
    }

    /// <summary>Who is in a seat.</summary>
    public readonly struct Player
    {
        private readonly RetickPlayer raw;
        private readonly Lease lease;

        internal Player(in RetickPlayer raw, Lease lease)
        {
            this.raw = raw;
            this.lease = lease;
        }

        /// <summary>Their name.</summary>
        public Utf8Text Name => lease.Check(raw).Name.Text;

        /// <summary>Their team, counted from 0.</summary>
        public int Team => (int)raw.Team;

        /// <summary>Whether the computer plays the seat.</summary>
        public bool IsComputer => raw.IsComputer != 0;

        /// <summary>Whether a person has left the seat.</summary>
        public bool HasLeft => raw.HasLeft != 0;
    }

    /// <summary>An area of the map.</summary>
    public readonly struct Rect
    {
        /// <summary>The top left corner.</summary>
        public Vector2 Min { get; }

        /// <summary>The bottom right corner.</summary>
        public Vector2 Max { get; }
    }
}
