using System;
using System.Numerics;
using Retick.Interop;
using static Retick.Interop.NativeMethods;

namespace Retick
{
    /// <summary>One entity's component, or one event.</summary>
    public readonly unsafe struct Row
    {
        private readonly uint* words;

        internal Row(in Schema schema, uint* words)
        {
            Schema = schema;
            this.words = words;
        }

        internal Row(in RetickEvent raw, Lease lease) : this(new Schema(raw.Schema, lease), raw.Words) { }

        /// <summary>Its name and fields.</summary>
        public Schema Schema { get; }

        /// <summary>All its words.</summary>
        public ReadOnlySpan<uint> Words
        {
            get
            {
                Schema.Lease.Check();
                return new ReadOnlySpan<uint>(words, Schema.RowWords);
            }
        }

        /// <summary>Reads an unsigned integer, a flag or an entity.</summary>
        public uint GetUint(Field field) => WordsOf(field)[0];

        /// <summary>Reads a signed integer.</summary>
        public int GetInt(Field field) => (int)GetUint(field);

        /// <summary>Reads a float.</summary>
        public float GetFloat(Field field) => BitConverter.Int32BitsToSingle(GetInt(field));

        /// <summary>Reads two floats.</summary>
        public Vector2 GetPoint(Field field)
        {
            float y = BitConverter.Int32BitsToSingle((int)WordsOf(field)[1]);
            return new Vector2(GetFloat(field), y);
        }

        /// <summary>Reads text.</summary>
        public Utf8Text GetText(Field field)
        {
            var place = new RetickField { Offset = (nuint)field.Offset, Words = (nuint)WordsOf(field).Length };
            return retick_row_text(words, place).Text;
        }

        /// <summary>As the other, but finds the field first, which is slower.</summary>
        public uint GetUint(string field) => GetUint(Schema.GetField(field));

        /// <inheritdoc cref="GetUint(string)"/>
        public int GetInt(string field) => GetInt(Schema.GetField(field));

        /// <inheritdoc cref="GetUint(string)"/>
        public float GetFloat(string field) => GetFloat(Schema.GetField(field));

        /// <inheritdoc cref="GetUint(string)"/>
        public Vector2 GetPoint(string field) => GetPoint(Schema.GetField(field));

        /// <inheritdoc cref="GetUint(string)"/>
        public Utf8Text GetText(string field) => GetText(Schema.GetField(field));

        // Slicing throws for another schema's field that would lie outside this row.
        private ReadOnlySpan<uint> WordsOf(Field field) => Words.Slice(field.Offset, field.Words);
    }
}
