// Applies sets of patterns to a trace's samples with TraceEvent, and prints what its call tree says.
// Usage: filter_peer TRACE SCRATCH.etlx SETS.json
using System.Globalization;
using System.Text.Json;
using Diagnostics.Tracing.StackSources;
using Microsoft.Diagnostics.Tracing;
using Microsoft.Diagnostics.Tracing.Etlx;
using Microsoft.Diagnostics.Tracing.Stacks;

using var log = new TraceLog(TraceLog.CreateFromEventPipeDataFile(args[0], args[1]));
var samples = new CodeOnly(log);
var answers = new List<object>();
foreach (var set in JsonSerializer.Deserialize<Dictionary<string, string>[]>(File.ReadAllText(args[2]))!)
{
    var filter = new FilterParams
    {
        GroupRegExs = set.GetValueOrDefault("group", ""),
        FoldRegExs = set.GetValueOrDefault("fold", ""),
        IncludeRegExs = set.GetValueOrDefault("include", ""),
        ExcludeRegExs = set.GetValueOrDefault("exclude", ""),
        StartTimeRelativeMSec = set.GetValueOrDefault("start", ""),
        EndTimeRelativeMSec = set.GetValueOrDefault("end", ""),
    };
    var tree = new CallTree(ScalingPolicyKind.ScaleToData)
    {
        StackSource = new FilterStackSource(filter, samples, ScalingPolicyKind.ScaleToData),
    };
    if (set.TryGetValue("fold-percent", out var percent))
    {
        float least = float.Parse(percent, CultureInfo.InvariantCulture) * tree.Root.InclusiveMetric / 100;
        tree.FoldNodesUnder(least, useWholeTraceMetric: true);
    }
    var nodes = new List<object[]>();
    Walk(tree.Root, -1, nodes);
    var functions = tree.ByID.Where(node => node.ID != tree.Root.ID)
        .Select(node => new object[] { node.Name, node.ExclusiveMetric, node.InclusiveMetric });
    answers.Add(new { nodes, functions = functions.ToList() });
}
Console.WriteLine(JsonSerializer.Serialize(answers));

static void Walk(CallTreeNode node, int depth, List<object[]> rows)
{
    rows.Add([depth, node.Name, node.ExclusiveMetric]);
    foreach (var callee in node.Callees ?? [])
        Walk(callee, depth + 1, rows);
}

// One for each sample, without the frames for process and thread that TraceEvent puts on top.
sealed class CodeOnly : StackSource
{
    readonly TraceEventStackSource source;
    readonly int codeStacksEnd;
    readonly List<StackSourceSample> samples = [];

    public CodeOnly(TraceLog log)
    {
        source = new TraceEventStackSource(
            log.Events.Filter(e => e.ProviderName == "Microsoft-DotNETCore-SampleProfiler"));
        codeStacksEnd = (int)StackSourceCallStackIndex.Start + log.CallStacks.Count;
        source.ForEach(sample => samples.Add(new StackSourceSample(this)
        {
            StackIndex = CodeOrNone(sample.StackIndex),
            TimeRelativeMSec = sample.TimeRelativeMSec,
            Metric = 1,
            Count = 1,
        }));
    }

    StackSourceCallStackIndex CodeOrNone(StackSourceCallStackIndex stack) =>
        (int)stack < codeStacksEnd ? stack : StackSourceCallStackIndex.Invalid;

    public override void ForEach(Action<StackSourceSample> callback) => samples.ForEach(callback);
    public override StackSourceCallStackIndex GetCallerIndex(StackSourceCallStackIndex stack) =>
        CodeOrNone(source.GetCallerIndex(stack));
    public override StackSourceFrameIndex GetFrameIndex(StackSourceCallStackIndex stack) =>
        source.GetFrameIndex(stack);
    // TraceEvent spells one module in two cases, which would split its functions.
    public override string GetFrameName(StackSourceFrameIndex frame, bool withPath) =>
        source.GetFrameName(frame, withPath).ToLowerInvariant();
    public override int CallStackIndexLimit => source.CallStackIndexLimit;
    public override int CallFrameIndexLimit => source.CallFrameIndexLimit;
}
