using System.Diagnostics;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using static System.Runtime.CompilerServices.MethodImplOptions;

namespace Targets;

class Node { public Node Left, Right; }

static class Heap
{
    static readonly List<Node> forest = new();
    static short[][] buffers;

    static Node Tree(int count) => count == 0 ? null : new Node
    {
        Left = Tree((count - 1) / 2),
        Right = Tree(count - 1 - (count - 1) / 2),
    };

    /// Adds that many live nodes of 32 bytes.
    public static int Grow(int count)
    {
        forest.Add(Tree(count));
        return count;
    }

    [MethodImpl(NoInlining)]
    static void AllocateBuffers()
    {
        buffers = new short[12][];
        for (int i = 0; i < buffers.Length; i++)
            buffers[i] = new short[2000];
    }

    [MethodImpl(NoInlining)]
    static int PinForSocket()
    {
        for (int i = 0; i < 8; i++)
            GCHandle.Alloc(buffers[i], GCHandleType.Pinned);
        return 8;
    }

    /// Pins 8 of 12 arrays of 4,024 bytes, after a collection has moved them.
    public static int Pin()
    {
        AllocateBuffers();
        GC.Collect(2, GCCollectionMode.Forced, blocking: true, compacting: true);
        int count = PinForSocket();
        GC.Collect();
        return count;
    }

    /// In ticks of 100 ns, as below.
    public static long Time(int count, Action action)
    {
        var clock = Stopwatch.StartNew();
        for (int i = 0; i < count; i++)
            action();
        return clock.Elapsed.Ticks;
    }

    public static long TimeHandles(int count) =>
        Time(count, () => GCHandle.Alloc("text", GCHandleType.Pinned).Free());

    public static long TimeCollections(int count) => Time(count, () =>
    {
        Tree(1000);
        GC.Collect(0);
    });
}
