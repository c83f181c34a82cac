using System;
using System.Runtime.InteropServices;
using Retick.Interop;
using static Retick.Interop.NativeMethods;

namespace Retick
{
    /// <summary>Every entity that has one component, with its row. It is no copy.</summary>
    public readonly unsafe struct Column
    {
        private readonly RetickColumn raw;
        private readonly Lease lease;

        internal Column(in RetickColumn raw, Lease lease)
        {
            this.raw = raw;
            this.lease = lease;
        }

        /// <summary>The component's name and fields.</summary>
        public Schema Schema => new(raw.Schema, lease);

        /// <summary>The number of entities.</summary>
        public int Count => (int)raw.Entities.Count;

        /// <summary>The entities, in rising order.</summary>
        public ReadOnlySpan<uint> Entities => lease.Check(raw).Entities.Span;

        /// <summary>Their rows, back to back.</summary>
        public ReadOnlySpan<uint> Words => new(lease.Check(raw).Words, Count * (int)raw.Schema.RowWords);

        /// <summary>The row of <c>Entities[index]</c>.</summary>
        public Row RowAt(int index)
        {
            if (index < 0 || index >= Count)
            {
                throw new ArgumentOutOfRangeException(nameof(index));
            }
            return new Row(Schema, raw.Words + (nuint)index * raw.Schema.RowWords);
        }

        /// <summary>Finds an entity's row, if it has one.</summary>
        public bool TryGetRow(uint entity, out Row row)
        {
            uint* words = retick_column_row(lease.Check(raw), entity);
            row = words == null ? default : new Row(Schema, words);
            return words != null;
        }

        /// <summary>The rows as a struct of yours, which has the component's fields in order.</summary>
        public ReadOnlySpan<T> As<T>() where T : unmanaged
        {
            int rowBytes = sizeof(uint) * Schema.RowWords;
            if (Count > 0 && sizeof(T) != rowBytes)
            {
                string name = Schema.Name.ToString();
                throw new ArgumentException($"{typeof(T).Name} has {sizeof(T)} bytes, and `{name}` has {rowBytes}.");
            }
            return MemoryMarshal.Cast<uint, T>(Words);
        }
    }
}
