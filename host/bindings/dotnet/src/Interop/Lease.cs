using System;

namespace Retick.Interop
{
    /// <summary>
    /// The right to read an object's memory until it next changes. Each struct that points into
    /// that memory has one, so a stale struct throws where C would read what has been freed.
    /// </summary>
    internal readonly struct Lease
    {
        private readonly Handle? owner;
        private readonly long version;

        public Lease(Handle owner)
        {
            this.owner = owner;
            version = owner.Version;
        }

        public void Check()
        {
            // A default struct has no owner, and only null pointers.
            if (owner != null && (owner.IsClosed || owner.Version != version))
            {
                throw new InvalidOperationException(
                    "This was read from a match that has since been updated or disposed.");
            }
        }

        /// <summary>Gives the value back, if it may still be read.</summary>
        public ref readonly T Check<T>(in T value)
        {
            Check();
            return ref value;
        }
    }
}
