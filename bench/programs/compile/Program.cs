// A workload with deep, varied stacks: the SDK's C# compiler, compiling in a loop on 8 threads
// until the trace being written reaches a size. Prints the number of collections that it saw.
using System.Text;
using Microsoft.CodeAnalysis;
using Microsoft.CodeAnalysis.CSharp;

FileInfo trace = new(args[0]);
long wantedBytes = long.Parse(args[1]);
string framework = Path.GetDirectoryName(typeof(object).Assembly.Location)!;
MetadataReference[] references =
    new[] { "System.Private.CoreLib", "System.Runtime", "System.Linq", "System.Collections" }
        .Select(name => MetadataReference.CreateFromFile(Path.Combine(framework, name + ".dll")))
        .ToArray();

Thread[] threads = Enumerable.Range(0, 8).Select(seed => new Thread(() => CompileLoop(seed))).ToArray();
Array.ForEach(threads, thread => thread.Start());
Array.ForEach(threads, thread => thread.Join());
Console.WriteLine(GC.CollectionCount(0));

void CompileLoop(int seed)
{
    Random random = new(seed);
    while (new FileInfo(trace.FullName).Length < wantedBytes)
    {
        CSharpCompilation compilation = CSharpCompilation.Create(
            "generated", [CSharpSyntaxTree.ParseText(Source(random))], references,
            new CSharpCompilationOptions(OutputKind.DynamicallyLinkedLibrary, concurrentBuild: false));
        if (!compilation.Emit(new MemoryStream()).Success)
            throw new InvalidOperationException(compilation.GetDiagnostics()[0].ToString());
    }
}

static string Source(Random random)
{
    StringBuilder text = new("using System; using System.Linq; using System.Collections.Generic;\n");
    for (int i = 0; i < 12; i++)
    {
        text.Append($$"""
            public record Item{{i}}(int Id, string Name);
            public class Store{{i}}<T> where T : notnull {
                readonly Dictionary<T, List<Item{{i}}>> items = new();
                public int Score(int x) => {{Expression(random, 4)}};
                public IEnumerable<string> Names(T key) {
                    foreach (var item in items[key].Where(e => e.Id > {{random.Next(99)}}).OrderBy(e => e.Name))
                        yield return $"{item.Id}: {item.Name}";
                }
                public async System.Threading.Tasks.Task<int> Later(int x) {
                    try { await System.Threading.Tasks.Task.Yield(); return {{Expression(random, 3)}}; }
                    finally { items.Clear(); }
                }
            }
            """);
    }
    return text.ToString();
}

static string Expression(Random random, int depth)
{
    if (depth == 0)
        return random.Next(2) == 0 ? "x" : $"(x + {random.Next(100)})";
    string left = Expression(random, depth - 1), right = Expression(random, depth - 1);
    return random.Next(5) switch
    {
        0 => $"({left} + {right})",
        1 => $"Math.Max({left}, {right})",
        2 => $"(x > {random.Next(50)} ? {left} : {right})",
        3 => $"new[] {{ {left}, 1 }}.Select(v{depth} => v{depth} * {right}).Sum()",
        _ => $"({left} switch {{ < 0 => 0, > 9 => {right}, _ => 1 }})",
    };
}
