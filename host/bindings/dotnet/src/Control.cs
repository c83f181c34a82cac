using Retick.Interop;

namespace Retick
{
    /// <summary>Something that a player operates.</summary>
    public readonly struct Control
    {
        private readonly RetickControl raw;
        private readonly Lease lease;

        internal Control(in RetickControl raw, Lease lease)
        {
            this.raw = raw;
            this.lease = lease;
        }

        /// <summary>What an action calls it. It can be kept until a picture is first again.</summary>
        public byte Index => raw.Index;

        /// <summary>How it is operated.</summary>
        public ControlKind Kind => raw.Kind;

        /// <summary>The name that scripts know it by.</summary>
        public Utf8Text Name => lease.Check(raw).Name.Text;

        /// <summary>What players read.</summary>
        public Utf8Text Label => lease.Check(raw).Label.Text;

        /// <summary>The first key that the game suggests, as browsers name it, such as "KeyQ".</summary>
        public Utf8Text Key => lease.Check(raw).Key.Text;
    }

    // These are the names that scripts use.
#pragma warning disable CA1720

    /// <summary>How a control is operated.</summary>
    public enum ControlKind
    {
        /// <summary>A button, active while it is down.</summary>
        Hold,
        /// <summary>A direction of length 0 to 1.</summary>
        Stick,
        /// <summary>A point on the map.</summary>
        Pointer,
        /// <summary>A button, active for one frame each time that it goes down.</summary>
        Press,
        /// <summary>An area dragged out on the map, active for one frame.</summary>
        Drag,
    }
}
