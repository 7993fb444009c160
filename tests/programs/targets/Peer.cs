using System.Reflection;

namespace Targets;

static class Peer
{
    /// GUID:ID:COUNT for each kind of event in a trace, as the TraceEvent library reads it.
    public static string CountEvents(string library, string trace)
    {
        var assembly = Assembly.LoadFrom(library);
        Type type = assembly.GetType("Microsoft.Diagnostics.Tracing.EventPipeEventSource");
        using var source = (IDisposable)Activator.CreateInstance(type, trace);
        var counts = new Dictionary<string, int>();
        Action<object> count = record =>
        {
            object Get(string name) => record.GetType().GetProperty(name).GetValue(record);
            string key = $"{Get("ProviderGuid")}:{Convert.ToInt32(Get("ID"))}";
            counts[key] = counts.GetValueOrDefault(key) + 1;
        };
        type.GetEvent("AllEvents").AddEventHandler(source, count);
        type.GetMethod("Process").Invoke(source, null);
        return string.Join(' ', counts.Select(pair => $"{pair.Key}:{pair.Value}"));
    }
}
