// A program to record, whose right answers are known.
//
// Each argument is a step, written NAME or NAME=NUMBER. A step prints one line: its name and its
// result. The step "serve" takes further steps from standard input, one to a line.
using System.Diagnostics;
using System.Diagnostics.Tracing;

namespace Targets;

[EventSource(Name = "Targets-Events")]
sealed class Events : EventSource
{
    public static readonly Events Log = new();

    [Event(1, Level = EventLevel.Informational)]
    public void Tick(int number) => WriteEvent(1, number);

    [Event(2, Level = EventLevel.Warning)]
    public void Ready() => WriteEvent(2);

    [Event(3, Level = EventLevel.Informational)]
    public void Argument(string key, string value) => WriteEvent(3, key, value);

    protected override void OnEventCommand(EventCommandEventArgs command)
    {
        foreach (var (key, value) in command.Arguments)
            Argument(key, value);
    }
}

static class Program
{
    static object Run(string name, int number) => name switch
    {
        "hello" => Environment.Version.Major,
        "serve" => Serve(),
        "sleep" => Do(() => Thread.Sleep(number)),
        "exit" => Environment.ExitCode = number,
        "echo" => Console.ReadLine(),
        "complain" => Do(() => Console.Error.WriteLine("a complaint")),
        "child" => RunChild(),
        "ticks" => Do(() => { for (int i = 0; i < number; i++) Events.Log.Tick(i); }),
        "ready" => Do(Events.Log.Ready),
        "cpu" => Work.Burn(number),
        "alloc" => Work.Allocate(),
        "gc" => Work.Collect(number),
        "background" => Work.CanCollectInBackground(),
        "exceptions" => Work.Throw(),
        "contention" => Work.Contend(),
        "pins" => Heap.Pin(),
        "handles" => Heap.TimeHandles(number),
        "collections" => Heap.TimeCollections(number),
        "full" => Heap.Time(number, GC.Collect),
        "heap" => Heap.Grow(number),
        _ => throw new ArgumentException($"no step is called {name}"),
    };

    static void Step(string step)
    {
        string[] parts = step.Split('=');
        object result = parts[0] == "count"
            ? Peer.CountEvents(library: parts[1], trace: parts[2])
            : Run(parts[0], parts.Length > 1 ? int.Parse(parts[1]) : 0);
        Console.WriteLine($"{parts[0]} {result}");
    }

    static string Do(Action action)
    {
        action();
        return "done";
    }

    static string Serve()
    {
        while (Console.ReadLine() is string step)
            Step(step);
        return "done";
    }

    static int RunChild()
    {
        string[] arguments = { typeof(Program).Assembly.Location, "hello" };
        using var child = Process.Start(Environment.ProcessPath, arguments);
        child.WaitForExit();
        return child.ExitCode;
    }

    static void Main(string[] steps)
    {
        foreach (string step in steps)
            Step(step);
    }
}
