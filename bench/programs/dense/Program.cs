// Writes the given number of small events from 32 threads, pausing so that none is dropped.
using System.Diagnostics.Tracing;

const int ThreadCount = 32;
int eventsPerThread = int.Parse(args[0]) / ThreadCount;
Thread[] threads = Enumerable.Range(0, ThreadCount).Select(_ => new Thread(Work)).ToArray();
Array.ForEach(threads, thread => thread.Start());
Array.ForEach(threads, thread => thread.Join());

void Work()
{
    for (int i = 0; i < eventsPerThread; i++)
    {
        DenseSource.Log.Step(i % 16);
        if (i % 200 == 0)
            Thread.Sleep(20);
    }
}

[EventSource(Name = "Dense")]
sealed class DenseSource : EventSource
{
    public static readonly DenseSource Log = new();

    [Event(1)]
    public void Step(int number) => WriteEvent(1, number);
}
