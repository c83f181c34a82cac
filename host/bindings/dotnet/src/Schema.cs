using Retick.Interop;
using static Retick.Interop.NativeMethods;

namespace Retick
{
    /// <summary>The layout of a component or an event.</summary>
    public readonly struct Schema
    {
        private readonly RetickSchema raw;
        internal readonly Lease Lease;

        internal Schema(in RetickSchema raw, Lease lease)
        {
            this.raw = raw;
            Lease = lease;
        }

        /// <summary>The name that scripts know it by.</summary>
        public Utf8Text Name => Lease.Check(raw).Name.Text;

        /// <summary>The number of 32-bit words in a row.</summary>
        public int RowWords => (int)raw.RowWords;

        /// <summary>The number of fields.</summary>
        public int FieldCount => (int)raw.FieldCount;

        /// <summary>Finds a field by its name.</summary>
        public Field GetField(string name)
        {
            retick_schema_field(Lease.Check(raw), name, out RetickField field).Check();
            return new Field(field);
        }

        /// <summary>The field at an index.</summary>
        public Field FieldAt(int index) => new(RawFieldAt(index));

        /// <summary>The name of the field at an index.</summary>
        public Utf8Text FieldNameAt(int index) => RawFieldAt(index).Name.Text;

        private RetickField RawFieldAt(int index)
        {
            retick_schema_field_at(Lease.Check(raw), (nuint)index, out RetickField field).Check();
            return field;
        }
    }

    /// <summary>Where a value is in a row. It can be kept until a picture is first again.</summary>
    public readonly struct Field
    {
        internal Field(in RetickField raw)
        {
            Offset = (int)raw.Offset;
            Words = (int)raw.Words;
            Kind = raw.Kind;
        }

        /// <summary>The index of its first word.</summary>
        public int Offset { get; }

        /// <summary>The number of its words.</summary>
        public int Words { get; }

        /// <summary>How they are read.</summary>
        public FieldKind Kind { get; }
    }

    // These are the names that scripts use.
#pragma warning disable CA1720

    /// <summary>How the words of a field are read.</summary>
    public enum FieldKind
    {
        /// <summary>Unsigned integers.</summary>
        Uint,
        /// <summary>Signed integers.</summary>
        Int,
        /// <summary>Floats. A point is two of them.</summary>
        Float,
        /// <summary>0 or 1.</summary>
        Flag,
        /// <summary>An entity's id, or 0 for none.</summary>
        Entity,
        /// <summary>UTF-8.</summary>
        Text,
    }
}
