#include "model/metric.h"

#define RECORD_CPU "record with `strata record --profile cpu`, or with PerfView's defaults"
#define RECORD_ALLOC "record with `strata record --profile alloc`, or with PerfView /GCOnly"
#define USE_CLR_PROFILER "use a CLRProfiler log"
#define RECORD_PINS "record with `strata record --profile pins`"

static const struct metric metrics[] = {
    {"cpu", UNIT_MS, MS_PER_NS, RECORD_CPU},
    {"wall", UNIT_MS, MS_PER_NS,
     "record with `strata record --profile cpu`, or with PerfView /ThreadTime; "
     "WPR and xperf need CSwitch, as CompactCSwitch is not decoded"},
    {"samples", UNIT_COUNT, 1, RECORD_CPU},
    {"alloc", UNIT_BYTES, 1, RECORD_ALLOC},
    {"objects", UNIT_COUNT, 1, RECORD_ALLOC},
    {"calls", UNIT_COUNT, 1, "use an instrumenting profiler's log, such as CLRProfiler's"},
    {"exceptions", UNIT_COUNT, 1, "record with `strata record --profile exceptions`"},
    {"contention", UNIT_MS, MS_PER_NS, "record with `strata record --profile contention`"},
    {"retained", UNIT_BYTES, 1, "take a heap snapshot with `strata snapshot -p PID`"},
    {"pinned", UNIT_BYTES, 1, RECORD_PINS},
    {"pinned-alloc", UNIT_BYTES, 1, RECORD_PINS},
    {"live", UNIT_BYTES, 1, USE_CLR_PROFILER},
    {"relocated", UNIT_BYTES, 1, USE_CLR_PROFILER},
    {"finalized", UNIT_BYTES, 1, USE_CLR_PROFILER},
    {"critical-finalized", UNIT_BYTES, 1, USE_CLR_PROFILER},
    {"code", UNIT_BYTES, 1, USE_CLR_PROFILER},
    {"handles", UNIT_COUNT, 1, USE_CLR_PROFILER},
    {"assemblies", UNIT_COUNT, 1, USE_CLR_PROFILER},
};

const struct metric *metric_find(const char *name)
{
    static const struct metric events = {
        "events", UNIT_COUNT, 1,
        "turn that provider on; `strata events --stats` lists what is here"};
    for (size_t i = 0; i < COUNT_OF(metrics); i++) {
        if (strcmp(metrics[i].name, name) == 0)
            return &metrics[i];
    }
    return bytes_start_with(bytes_of(name), "event:") ? &events : NULL;
}

bool metric_names_contain(const metric_names *names, const char *name)
{
    for (size_t i = 0; i < names->count; i++) {
        if (strcmp(names->items[i], name) == 0)
            return true;
    }
    return false;
}

void table_weight(struct table *table, const struct metric *metric, int64_t weight)
{
    if (metric->scale == 1)
        table_int(table, weight);
    else
        table_real(table, metric_value(metric, weight));
}
