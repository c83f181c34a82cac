using Retick.Interop;

namespace Retick
{
    /// <summary>How a match starts. The same launch gives the same match on every machine.</summary>
    public sealed class Launch
    {
        /// <summary>A match of a game, such as "arena", with so many seats.</summary>
        public Launch(string variant, byte seats)
        {
            Variant = variant;
            Seats = seats;
        }

        /// <summary>The game.</summary>
        public string Variant { get; }

        /// <summary>The number of seats.</summary>
        public byte Seats { get; }

        /// <summary>One of its maps, or null to let the seed pick.</summary>
        public string? Map { get; set; }

        /// <summary>Where all randomness comes from.</summary>
        public ulong Seed { get; set; }

        /// <summary>The seats that the computer plays: bit 0 for seat 0, and so on.</summary>
        public ulong ComputerSeats { get; set; }

        internal RetickLaunch ToNative() => new()
        {
            Variant = Variant,
            Map = Map,
            Seed = Seed,
            ComputerSeats = ComputerSeats,
            Seats = Seats,
        };
    }
}
