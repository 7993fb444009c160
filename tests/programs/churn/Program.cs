// Replaces arrays at random through collections of every kind, so that addresses are used again and
// again, and then pins those that are left. An array's length tells which method allocated it.
using System.Diagnostics.Tracing;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

[EventSource(Name = "Churn")]
class Progress : EventSource
{
    public void Ready() => WriteEvent(1);
}

static class Program
{
    [MethodImpl(MethodImplOptions.NoInlining)]
    static short[] Make0(int length) => new short[length];

    [MethodImpl(MethodImplOptions.NoInlining)]
    static short[] Make1(int length) => new short[length + 4];

    [MethodImpl(MethodImplOptions.NoInlining)]
    static short[] Make2(int length) => new short[length + 8];

    static void Main()
    {
        var progress = new Progress();
        var random = new Random(1);
        var makers = new[] { Make0, Make1, Make2 };
        var kept = new short[3000][];
        for (int round = 0; round < 24; round++)
        {
            for (int i = 0; i < kept.Length; i++)
            {
                int slot = round == 0 ? i : random.Next(1 + random.Next(kept.Length));
                int length = 12 * (slot % 100 == 0 ? 4000 : random.Next(300));
                kept[slot] = makers[random.Next(makers.Length)](length);
            }
            int kind = round % 6;
            GC.Collect(Math.Min(kind, 2), GCCollectionMode.Forced, blocking: kind < 4,
                       compacting: kind == 2);
        }
        foreach (short[] array in kept)
            GCHandle.Alloc(array, GCHandleType.Pinned);
        GC.Collect();
        progress.Ready();
        Thread.Sleep(Timeout.Infinite);
    }
}
