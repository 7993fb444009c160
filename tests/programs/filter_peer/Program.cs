// Applies sets of patterns to a trace's samples with TraceEvent, and prints what its call tree says.
// Usage: filter_peer TRACE SCRATCH.etlx SETS.json
using System.Globalization;
using System.Text.Json;
using Diagnostics.Tracing.StackSources;
using Microsoft.Diagnostics.Tracing;
using Microsoft.Diagnostics.Tracing.Etlx;
using Microsoft.Diagnostics.Tracing.Parsers.Clr;
using Microsoft.Diagnostics.Tracing.Stacks;

using var log = new TraceLog(TraceLog.CreateFromEventPipeDataFile(args[0], args[1]));
var samples = new CodeOnly(log, ModuleSpellings(args[0]));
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

// TraceEvent spells one module in two cases, which would split its functions.
static HashSet<string> ModuleSpellings(string trace)
{
    var spellings = new HashSet<string>(StringComparer.OrdinalIgnoreCase);
    using var events = new EventPipeEventSource(trace);
    new ClrRundownTraceEventParser(events).LoaderModuleDCStop += module =>
    {
        spellings.Add(Path.GetFileNameWithoutExtension(module.ModuleILPath));
        spellings.Add(Path.ChangeExtension(module.ModuleILPath, null));
    };
    events.Process();
    return spellings;
}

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
    readonly HashSet<string> modules;
    readonly int codeStacksEnd;
    readonly List<StackSourceSample> samples = [];

    public CodeOnly(TraceLog log, HashSet<string> modules)
    {
        this.modules = modules;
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
    public override string GetFrameName(StackSourceFrameIndex frame, bool withPath)
    {
        string name = source.GetFrameName(frame, withPath);
        int end = Math.Max(name.IndexOf('!'), 0);
        return modules.TryGetValue(name[..end], out var module) ? module + name[end..] : name;
    }
    public override int CallStackIndexLimit => source.CallStackIndexLimit;
    public override int CallFrameIndexLimit => source.CallFrameIndexLimit;
}
