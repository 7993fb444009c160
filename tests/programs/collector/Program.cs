// With no argument: makes collections of every type and prints how many there were.
// With a trace: prints what TraceEvent finds of its collections and compilations, as JSON.
using System.Text.Json;
using Microsoft.Diagnostics.Tracing;
using Microsoft.Diagnostics.Tracing.Analysis;

if (args.Length == 0)
    Collect();
else
    Report(args[0]);

static void Collect()
{
    object?[] survivors = new object?[300_000];
    Random random = new(1);
    for (int round = 0; round < 8; round++)
    {
        GC.Collect(2, GCCollectionMode.Forced, blocking: false);
        for (int i = 0; i < 400_000; i++)
        {
            int slot = random.Next(survivors.Length);
            survivors[slot] = i % 20_000 == 0 ? new byte[200_000] : new object?[3];
            if (i % 100_000 == 0)
                GC.Collect(0);
        }
    }
    // A blocking collection waits for the background one, so none is unfinished at exit.
    GC.Collect();
    Console.WriteLine(GC.CollectionCount(0));
}

static void Report(string path)
{
    using EventPipeEventSource source = new(path);
    source.NeedLoadedDotNetRuntimes();
    source.Process();
    TraceLoadedDotNetRuntime runtime =
        source.Processes().Select(process => process.LoadedDotNetRuntime()).Single(found => found != null);
    Console.WriteLine(JsonSerializer.Serialize(new
    {
        collections = runtime.GC.GCs.Select(gc => new
        {
            number = gc.Number,
            generation = gc.Generation,
            reason = gc.Reason.ToString(),
            type = gc.Type.ToString(),
            start_ms = gc.StartRelativeMSec,
            pause_ms = gc.PauseDurationMSec,
            before_bytes = gc.HeapSizeBeforeMB * 1e6,
            after_bytes = gc.HeapSizeAfterMB * 1e6,
            promoted_bytes = gc.PromotedMB * 1e6,
        }),
        compilations = runtime.JIT.Methods.Where(method => method.NativeSize > 0).Select(method => new
        {
            start_ms = method.StartTimeMSec,
            duration_ms = method.CompileCpuTimeMSec,
            il_bytes = method.ILSize,
            native_bytes = method.NativeSize,
            tier = method.OptimizationTier.ToString(),
        }),
    }));
}
