using System;
using System.Runtime.InteropServices;

namespace Retick.Interop
{
    /// <summary>Between the C library's conventions and those of C#.</summary>
    internal static class Conversions
    {
        private const long TicksPerMicrosecond = TimeSpan.TicksPerMillisecond / 1000;

        /// <summary>Throws unless the call has succeeded.</summary>
        public static void Check(this Status status)
        {
            if (status != Status.Ok)
            {
                string message = Marshal.PtrToStringUTF8(NativeMethods.retick_last_error());
                throw new RetickException(status, message);
            }
        }

        /// <summary>Whether a look-up has found something. Any other failure throws.</summary>
        public static bool IsFound(this Status status)
        {
            if (status == Status.NotFound)
            {
                return false;
            }
            status.Check();
            return true;
        }

        public static ulong ToMicroseconds(this TimeSpan time)
        {
            if (time < TimeSpan.Zero)
            {
                throw new ArgumentOutOfRangeException(nameof(time), time, "It is negative.");
            }
            return (ulong)(time.Ticks / TicksPerMicrosecond);
        }

        public static TimeSpan ToTimeSpan(this ulong microseconds)
        {
            bool fits = microseconds <= long.MaxValue / TicksPerMicrosecond;
            return fits ? new TimeSpan((long)microseconds * TicksPerMicrosecond) : TimeSpan.MaxValue;
        }

        public static byte ToByte(this bool value) => value ? (byte)1 : (byte)0;

        public static byte? ToSeat(this byte seat) => seat == NativeMethods.NoSeat ? null : seat;
    }
}
