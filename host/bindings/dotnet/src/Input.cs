// What players do. These have the layouts of RetickAction and RetickChoice.

using System;
using System.Numerics;
using System.Text;

namespace Retick
{
    /// <summary>One control being operated.</summary>
    public readonly struct ControlAction
    {
        /// <summary>An action. Only <see cref="Match.Step"/> needs its seat.</summary>
        public ControlAction(byte control, Vector2 at = default, Vector2 origin = default, byte seat = 0)
        {
            Seat = seat;
            Control = control;
            At = at;
            Origin = origin;
        }

        /// <summary>Who operates it.</summary>
        public byte Seat { get; }

        /// <summary>The control's <see cref="Retick.Control.Index"/>.</summary>
        public byte Control { get; }

        /// <summary>A stick's direction, the point of a pointer or a press, or where a drag ended.</summary>
        public Vector2 At { get; }

        /// <summary>Where a drag began.</summary>
        public Vector2 Origin { get; }
    }

    /// <summary>What a player has chosen, such as a button or a card. It is never predicted.</summary>
    public unsafe struct Choice
    {
        /// <summary>The longest text, as UTF-8.</summary>
        public const int MaxTextBytes = 64;

        private readonly byte seat;
        private readonly uint entity;
        private readonly uint index;
        private fixed byte text[MaxTextBytes + 1];

        /// <summary>A choice. Only <see cref="Match.Step"/> needs its seat.</summary>
        public Choice(uint entity, uint index, string text = "", byte seat = 0) : this()
        {
            if (Encoding.UTF8.GetByteCount(text) > MaxTextBytes)
            {
                throw new ArgumentException($"It is longer than {MaxTextBytes} bytes.", nameof(text));
            }
            this.seat = seat;
            this.entity = entity;
            this.index = index;
            fixed (byte* bytes = this.text)
            {
                Encoding.UTF8.GetBytes(text, new Span<byte>(bytes, MaxTextBytes));
            }
        }

        /// <summary>Who chose.</summary>
        public readonly byte Seat => seat;

        /// <summary>The entity that was chosen, or 0 for none.</summary>
        public readonly uint Entity => entity;

        /// <summary>The `index` field of its `view.button` or `view.pick`, or any number.</summary>
        public readonly uint Index => index;

        /// <summary>What was typed, as a new string.</summary>
        public readonly string GetText()
        {
            fixed (byte* bytes = text)
            {
                var all = new ReadOnlySpan<byte>(bytes, MaxTextBytes + 1);
                return Encoding.UTF8.GetString(all[..all.IndexOf((byte)0)]);
            }
        }
    }
}
