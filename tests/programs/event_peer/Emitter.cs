using System.Diagnostics.Tracing;

[EventSource(Name = "Test-Manifest")]
sealed class ManifestSource : EventSource
{
    [Event(1)]
    public void Kinds(char letter, sbyte small, ushort port, bool first, bool second, string text, double real) =>
        WriteEvent(1, letter, small, port, first, second, text, real);

    [Event(2)] public void RequestStart(int number) => WriteEvent(2, number);
    [Event(3)] public void RequestStop(int number) => WriteEvent(3, number);
    [Event(4)] public void Restart() => WriteEvent(4);
    [Event(5)] public void Mixed(long number, byte[] data) => WriteEvent(5, number, data);
    [Event(6)] public void Never() => WriteEvent(6);
}

[EventData]
sealed record Point(int X, double Y);

static class Emitter
{
    static readonly ManifestSource Log = new();

    // All start on one thread and stop on others, in another order. The last never stops.
    static async Task Request(int number, Task turn)
    {
        Log.RequestStart(number);
        await turn.ConfigureAwait(false);
        await Task.Delay(10);
        Log.RequestStop(number);
    }

    public static async Task Run()
    {
        Log.Restart();
        Log.Kinds('é', -5, 443, true, false, "abc", 0.1);
        Log.Mixed(9, [1, 2]);
        using var dynamic = new EventSource("Test-Dynamic");
        // Read with 4-byte bools, this payload has the right length too.
        dynamic.Write("Flags", new { first = true, second = false, text = "abc" });
        dynamic.Write("Nested", new { point = new Point(3, 0.25), amount = 1.5m, letter = 'x' });

        var gates = Enumerable.Range(0, 4).Select(_ => new TaskCompletionSource()).ToArray();
        var requests = gates.Select((gate, number) => Request(number, gate.Task)).ToArray();
        foreach (int number in new[] { 1, 0, 2 })
        {
            gates[number].SetResult();
            await requests[number];
        }

        try { throw new InvalidOperationException("größe"); } catch (InvalidOperationException) { }
        GC.Collect();
        File.WriteAllText(Environment.GetEnvironmentVariable("MANIFEST_PATH")!,
                          EventSource.GenerateManifest(typeof(ManifestSource), ""));
    }
}
