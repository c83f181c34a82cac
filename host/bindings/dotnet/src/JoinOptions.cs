using Retick.Interop;

namespace Retick
{
    /// <summary>What to ask of a server. The default takes any game at once.</summary>
    public sealed class JoinOptions
    {
        /// <summary>The name that others see.</summary>
        public string? Name { get; set; }

        /// <summary>The game to play, or null for any.</summary>
        public string? Variant { get; set; }

        /// <summary>
        /// What else to ask of the queue, such as "1v1 +10, deadline 30, fill". With null the match
        /// starts at once, with the computer in the spare seats.
        /// </summary>
        public string? Order { get; set; }

        /// <summary>The player's options, such as "bluff.deck=joker,spy football.role=keeper".</summary>
        public string? Picks { get; set; }

        /// <summary>The server's invite code, if it asks for one.</summary>
        public string? Invite { get; set; }

        /// <summary>A folder for the player's identity, fetched files and saves.</summary>
        public string? DataFolder { get; set; }

        /// <summary>A PEM file with the server's private certificate for HTTPS, or its issuer's.</summary>
        public string? TrustFile { get; set; }

        /// <summary>Watches instead of playing.</summary>
        public bool Spectate { get; set; }

        /// <summary>Runs no scripts, and draws what the server sends.</summary>
        public bool ViewsOnly { get; set; }

        internal RetickJoinOptions ToNative() => new()
        {
            Name = Name,
            Variant = Variant,
            Order = Order,
            Picks = Picks,
            Invite = Invite,
            DataFolder = DataFolder,
            TrustFile = TrustFile,
            Spectate = Spectate.ToByte(),
            ViewsOnly = ViewsOnly.ToByte(),
        };
    }
}
