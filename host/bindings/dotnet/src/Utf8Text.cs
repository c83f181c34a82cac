using System;
using System.Text;

namespace Retick
{
    /// <summary>Text in the library's memory. Only <see cref="ToString"/> allocates.</summary>
    public readonly ref struct Utf8Text
    {
        internal Utf8Text(ReadOnlySpan<byte> bytes) => Bytes = bytes;

        /// <summary>The text as UTF-8.</summary>
        public ReadOnlySpan<byte> Bytes { get; }

        /// <summary>Whether there is no text.</summary>
        public bool IsEmpty => Bytes.IsEmpty;

        /// <summary>Whether it is this text, which should be as short as a name or a label.</summary>
        public bool Is(string text)
        {
            const int MostOnTheStack = 1024;
            if (Encoding.UTF8.GetByteCount(text) != Bytes.Length)
            {
                return false;
            }
            int length = Bytes.Length;
            Span<byte> encoded = length <= MostOnTheStack ? stackalloc byte[length] : new byte[length];
            Encoding.UTF8.GetBytes(text, encoded);
            return Bytes.SequenceEqual(encoded);
        }

        /// <summary>Writes it to a buffer that is long enough, and returns its length there.</summary>
        public int CopyTo(Span<char> buffer) => Encoding.UTF8.GetChars(Bytes, buffer);

        /// <summary>A copy that lasts.</summary>
        public override string ToString() => IsEmpty ? "" : Encoding.UTF8.GetString(Bytes);
    }
}
