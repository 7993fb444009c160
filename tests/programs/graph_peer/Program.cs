// Has dotnet-gcdump's own classes write the kinds of dump that its command line never asks for.
// graph_peer DOTNET-GCDUMP.DLL IN.gcdump FOLDER
using System.Reflection;

const BindingFlags any = BindingFlags.Public | BindingFlags.NonPublic | BindingFlags.Instance;
var tool = Assembly.LoadFrom(args[0]);

object New(string type, params object[] arguments) =>
    Activator.CreateInstance(tool.GetType(type, true), any, null, arguments, null);

object Get(object target, string name) => target.GetType().GetProperty(name, any).GetValue(target);

void Save(object graph, string name, object scales = null)
{
    object dump = New("GCHeapDump", graph);
    dump.GetType().GetProperty("CountMultipliersByType", any).SetValue(dump, scales);
    dump.GetType().GetMethod("Write", any).Invoke(dump, [Path.Combine(args[2], name)]);
}

// A root, and below it two objects whose type is known only by its id in a module.
object Small(bool isVeryLarge)
{
    dynamic graph = New("Graphs.MemoryGraph", 10, isVeryLarge);
    dynamic root = New("Graphs.MemoryNodeBuilder", graph, "[.NET Roots]", null,
                       Enum.Parse(tool.GetType("Graphs.NodeIndex"), "Invalid"));
    dynamic module = New("Graphs.Module", 0x10000UL);
    module.Path = "/srv/app";
    dynamic type = graph.CreateType(0x1F, module);
    var children = ((object)graph).GetType().GetMethod("SetNode").GetParameters()[3].ParameterType;
    foreach (int size in new[] { 24, 100 })
    {
        dynamic node = graph.GetNodeIndex((ulong)size << 8);
        graph.SetNode(node, type, size, (dynamic)Activator.CreateInstance(children));
        root.AddChild(node);
    }
    graph.RootIndex = root.Build();
    graph.AllowReading();
    return graph;
}

object whole = Get(New("GCHeapDump", args[1]), "MemoryGraph");
dynamic sampler = New("GraphSampler", whole, 2000, TextWriter.Null);
Save(sampler.GetSampledGraph(), "sampled.gcdump", sampler.CountScalingByType);
Save(Small(false), "ids.gcdump");
Save(Small(true), "very-large.gcdump");
