using System.Diagnostics;
using System.Runtime.CompilerServices;
using static System.Runtime.CompilerServices.MethodImplOptions;

namespace Targets;

class Order { public long Id, Customer, Amount; }

class QuotaException : Exception { }

static class Work
{
    static readonly object gate = new();
    static object sink;

    [MethodImpl(AggressiveInlining)]
    static long Spin(int ms)
    {
        long end = Stopwatch.GetTimestamp() + ms * Stopwatch.Frequency / 1000, x = 1;
        do
        {
            for (int i = 0; i < 200_000; i++)
                x = x * 31 + (x >> 7) + i;
        } while (Stopwatch.GetTimestamp() < end);
        return x;
    }

    [MethodImpl(NoInlining)] static long BurnMost(int ms) => Spin(ms);
    [MethodImpl(NoInlining)] static long BurnRest(int ms) => Spin(ms) + 1;

    /// Three quarters of the time in BurnMost and one in BurnRest. Gives the share that it measured.
    public static int Burn(int ms)
    {
        var clock = Stopwatch.StartNew();
        sink = BurnMost(ms * 3 / 4);
        TimeSpan most = clock.Elapsed;
        sink = BurnRest(ms / 4);
        return (int)(100 * most / clock.Elapsed);
    }

    [MethodImpl(NoInlining)]
    static void MakeOrders()
    {
        for (int i = 0; i < 1_000_000; i++)
            sink = new Order { Id = i, Customer = 1, Amount = 2 };
    }

    /// Gives the bytes allocated, all of them in MakeOrders.
    public static long Allocate()
    {
        long before = GC.GetAllocatedBytesForCurrentThread();
        MakeOrders();
        return GC.GetAllocatedBytesForCurrentThread() - before;
    }

    public static int Collect(int count)
    {
        for (int i = 0; i < count; i++)
            GC.Collect();
        return GC.CollectionCount(0);
    }

    /// The runtime bothers to only if the old generation holds several megabytes.
    public static bool CanCollectInBackground()
    {
        Collect(2);
        long before = GC.GetGCMemoryInfo(GCKind.Background).Index;
        GC.Collect(2, GCCollectionMode.Forced, blocking: false);
        // This one waits for the first to end.
        GC.Collect();
        return GC.GetGCMemoryInfo(GCKind.Background).Index > before;
    }

    [MethodImpl(NoInlining)] static void ThrowQuota() => throw new QuotaException();

    public static int Throw()
    {
        int caught = 0;
        for (int i = 0; i < 17; i++)
        {
            try { ThrowQuota(); }
            catch (QuotaException) { caught++; }
        }
        return caught;
    }

    [MethodImpl(NoInlining)]
    static void WaitForGate()
    {
        lock (gate) { }
    }

    /// WaitForGate waits four times, for at least 30 ms each.
    public static int Contend()
    {
        for (int i = 0; i < 4; i++)
        {
            var thread = new Thread(WaitForGate);
            lock (gate)
            {
                long before = Monitor.LockContentionCount;
                thread.Start();
                while (Monitor.LockContentionCount == before)
                    Thread.Sleep(1);
                Thread.Sleep(35);
            }
            thread.Join();
        }
        return 4 * 30;
    }
}
