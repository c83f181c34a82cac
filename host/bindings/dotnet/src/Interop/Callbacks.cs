using System;
using System.Runtime.ExceptionServices;
using System.Runtime.InteropServices;

namespace Retick.Interop
{
    /// <summary>Unity's IL2CPP finds the methods that C may call by this attribute's name.</summary>
    [AttributeUsage(AttributeTargets.Method)]
    internal sealed class MonoPInvokeCallbackAttribute : Attribute
    {
        public MonoPInvokeCallbackAttribute(Type type) => Type = type;

        public Type Type { get; }
    }

    /// <summary>Lets the library call an <see cref="INativeState"/>.</summary>
    internal sealed unsafe class Callbacks
    {
        [UnmanagedFunctionPointer(CallingConvention.Cdecl)]
        private delegate void AdvanceCallback(IntPtr context, RetickFrameLog* log, RetickWorld* world);

        [UnmanagedFunctionPointer(CallingConvention.Cdecl)]
        private delegate void SaveCallback(IntPtr context, RetickBytes* saved);

        [UnmanagedFunctionPointer(CallingConvention.Cdecl)]
        private delegate byte LoadCallback(IntPtr context, byte* bytes, nuint length);

        // A function pointer lasts only as long as its delegate.
        private static readonly AdvanceCallback AdvanceDelegate = Advance;
        private static readonly SaveCallback SaveDelegate = Save;
        private static readonly LoadCallback LoadDelegate = Load;

        private readonly INativeState state;
        private GCHandle self;
        private Handle? owner;
        private bool isRunning;

        /// <summary>An exception must not unwind through the library, so it waits here.</summary>
        private Exception? failure;

        /// <summary>The last save, which the library reads after the callback has returned.</summary>
        private byte[] saved = Array.Empty<byte>();
        private GCHandle savedPin;

        public Callbacks(INativeState state)
        {
            this.state = state;
            // The handle keeps this alive. If this kept itself alive, then a state that refers to
            // its peer would keep that from ever being collected.
            self = GCHandle.Alloc(this, GCHandleType.Weak);
        }

        public RetickNative ToNative() => new()
        {
            Context = GCHandle.ToIntPtr(self),
            Advance = Marshal.GetFunctionPointerForDelegate(AdvanceDelegate),
            Save = Marshal.GetFunctionPointerForDelegate(SaveDelegate),
            Load = Marshal.GetFunctionPointerForDelegate(LoadDelegate),
        };

        /// <summary>Hands this to the object that it was made for, unless making that failed.</summary>
        public void AttachTo(Handle handle)
        {
            if (handle.IsInvalid)
            {
                Free();
            }
            else
            {
                owner = handle;
                handle.Callbacks = this;
            }
        }

        /// <summary>Refuses a call on the owner from within a callback.</summary>
        public void CheckIsIdle()
        {
            if (isRunning)
            {
                throw new InvalidOperationException("Native state cannot call its own peer or authority.");
            }
        }

        /// <summary>Throws what a callback threw during the last call.</summary>
        public void Rethrow()
        {
            if (failure is Exception thrown)
            {
                failure = null;
                ExceptionDispatchInfo.Capture(thrown).Throw();
            }
        }

        public void Free()
        {
            self.Free();
            if (savedPin.IsAllocated)
            {
                savedPin.Free();
            }
        }

        private static Callbacks Enter(IntPtr context)
        {
            var callbacks = (Callbacks)GCHandle.FromIntPtr(context).Target;
            callbacks.isRunning = true;
            return callbacks;
        }

        [MonoPInvokeCallback(typeof(AdvanceCallback))]
        private static void Advance(IntPtr context, RetickFrameLog* log, RetickWorld* world)
        {
            Callbacks callbacks = Enter(context);
            try
            {
                var actions = new ReadOnlySpan<ControlAction>(log->Actions, (int)log->ActionCount);
                var choices = new ReadOnlySpan<Choice>(log->Choices, (int)log->ChoiceCount);
                callbacks.state.Advance(actions, choices, new World(*world, new Lease(callbacks.owner!)));
            }
            catch (Exception thrown)
            {
                callbacks.failure ??= thrown;
            }
            callbacks.owner?.EndLeases();
            callbacks.isRunning = false;
        }

        [MonoPInvokeCallback(typeof(SaveCallback))]
        private static void Save(IntPtr context, RetickBytes* saved)
        {
            Callbacks callbacks = Enter(context);
            try
            {
                *saved = callbacks.Keep(callbacks.state.Save());
            }
            catch (Exception thrown)
            {
                callbacks.failure ??= thrown;
            }
            callbacks.isRunning = false;
        }

        [MonoPInvokeCallback(typeof(LoadCallback))]
        private static byte Load(IntPtr context, byte* bytes, nuint length)
        {
            Callbacks callbacks = Enter(context);
            bool isLoaded = false;
            try
            {
                isLoaded = callbacks.state.Load(new ReadOnlySpan<byte>(bytes, (int)length));
            }
            catch (Exception thrown)
            {
                callbacks.failure ??= thrown;
            }
            callbacks.isRunning = false;
            return isLoaded.ToByte();
        }

        private RetickBytes Keep(ReadOnlySpan<byte> bytes)
        {
            if (!savedPin.IsAllocated || bytes.Length > saved.Length)
            {
                if (savedPin.IsAllocated)
                {
                    savedPin.Free();
                }
                // With room to spare, a state that grows seldom allocates.
                saved = new byte[2 * bytes.Length];
                savedPin = GCHandle.Alloc(saved, GCHandleType.Pinned);
            }
            bytes.CopyTo(saved);
            return new RetickBytes { Data = (byte*)savedPin.AddrOfPinnedObject(), Length = (nuint)bytes.Length };
        }
    }
}
