// Prints each CPU sample of a Linux recording as TraceEvent reads it: the process, then the frames
// from the leaf on. Symbols come from the recording and from ELF files in the given folder.
using Microsoft.Diagnostics.Symbols;
using Microsoft.Diagnostics.Tracing.Etlx;

using var log = new TraceLog(TraceLog.CreateFromEventPipeDataFile(args[0]));
using var reader = new SymbolReader(TextWriter.Null, args[1]) { SecurityCheck = _ => true };
foreach (var file in log.ModuleFiles)
    log.CodeAddresses.LookupSymbolsForModule(reader, file);
foreach (var sample in log.Events.Where(each => each.EventName == "cpu"))
{
    var words = new List<string> { sample.ProcessID.ToString() };
    for (var stack = sample.CallStack(); stack != null; stack = stack.Caller)
        words.Add($"{stack.CodeAddress.ModuleName}!{stack.CodeAddress.FullMethodName}");
    Console.WriteLine(string.Join('\t', words));
}
