// Spends nearly all of its time more than 100 frames deep, below three different roots.
using System.Diagnostics;
using System.Runtime.CompilerServices;

static class Program
{
    const MethodImplOptions AsWritten = MethodImplOptions.NoInlining | MethodImplOptions.NoOptimization;

    static void Main()
    {
        var worker = new Thread(Worker);
        worker.Start();
        for (int round = 0; round < 3; round++)
        {
            ParseDocument();
            CheckRules();
        }
        worker.Join();
    }

    [MethodImpl(AsWritten)] static void ParseDocument() => ParseNode(180);
    [MethodImpl(AsWritten)] static void CheckRules() => Even(260);

    [MethodImpl(AsWritten)]
    static void Worker()
    {
        Spin(100);
        Dive(150);
    }

    [MethodImpl(AsWritten)]
    static void ParseNode(int depth)
    {
        Spin(depth == 0 ? 100 : 0.3);
        if (depth > 0)
            ParseNode(depth - 1);
    }

    [MethodImpl(AsWritten)]
    static void Even(int depth)
    {
        Spin(depth == 0 ? 100 : 0.6);
        if (depth > 0)
            Odd(depth - 1);
    }

    [MethodImpl(AsWritten)] static void Odd(int depth) => Even(depth - 1);

    // Goes straight to the bottom, so hardly a sample shows who called it.
    [MethodImpl(AsWritten)]
    static void Dive(int depth)
    {
        if (depth > 0)
            Dive(depth - 1);
        else
            Spin(200);
    }

    [MethodImpl(AsWritten)]
    static void Spin(double ms)
    {
        long start = Stopwatch.GetTimestamp();
        while (Stopwatch.GetElapsedTime(start).TotalMilliseconds < ms) { }
    }
}
