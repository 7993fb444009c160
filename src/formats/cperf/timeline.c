/* A cperf trace over time: CPU, memory and pauses. */
#include "model/timeline.h"

#include "formats/cperf/live.h"
#include "formats/cperf/session.h"

struct plotter {
    const struct cperf_log *log;
    struct timeline *timeline;
    struct live_types live;
    bool follows_live;
    double process_ms, paused_ms; /* of the last such record, or NAN */
    VEC(double) thread_ms;
    struct idtable threads;
};

static struct series series_of(const struct plotter *plotter, enum series_kind kind,
                               const char *name)
{
    return (struct series){kind, name, plotter->log->pid, UNKNOWN_ID};
}

/* A record gives the time used since the one before, so the first one says nothing. */
static strata_error *plot_cpu(struct plotter *plotter, struct series series, double *last_ms,
                              double ms, uint64_t microseconds, uint32_t cores)
{
    double from_ms = *last_ms;
    if (ms < from_ms)
        return NULL;
    *last_ms = ms;
    /* A negative time is written as a huge one. */
    if (!(ms > from_ms) || microseconds >= INT32_MAX)
        return NULL;
    double percent = (double)microseconds / 10 / (ms - from_ms);
    return timeline_put(plotter->timeline, series,
                        (struct point){from_ms, ms, cores ? MIN(percent / cores, 100) : percent});
}

static strata_error *plot_thread_cpu(struct plotter *plotter, const struct cperf_record *record)
{
    uint64_t thread = record->numbers[0];
    if (!cperf_thread_in_scope(plotter->log, &plotter->timeline->scope, thread))
        return NULL;
    uint32_t index = idtable_get(&plotter->threads, thread);
    if (index == NO_INDEX) {
        index = (uint32_t)plotter->thread_ms.count;
        TRY(idtable_add(&plotter->threads, thread, index));
        TRY(vec_push(&plotter->thread_ms, NAN));
    }
    char label[CPERF_LABEL_SIZE];
    struct series series = series_of(plotter, SERIES_THREAD_CPU, cperf_thread_name(thread, label));
    series.tid = cperf_os_thread(plotter->log, thread);
    return plot_cpu(plotter, series, &plotter->thread_ms.items[index], (double)record->time_ms,
                    record->numbers[1], 1);
}

static strata_error *plot_generations(struct plotter *plotter, enum series_kind kind, double ms,
                                      const uint64_t *sizes)
{
    double total = 0;
    for (size_t i = 0; i < CPERF_GENERATION_COUNT; i++)
        total += (double)sizes[i];
    TRY(timeline_put(plotter->timeline, series_of(plotter, kind, HEAP_TOTAL_NAME),
                     point_at(ms, total)));
    for (size_t i = 0; i < CPERF_GENERATION_COUNT; i++)
        TRY(timeline_put(plotter->timeline, series_of(plotter, kind, generation_names[i]),
                         point_at(ms, (double)sizes[i])));
    return NULL;
}

static strata_error *plot_allocations(struct plotter *plotter, const struct cperf_record *record)
{
    if (record->is_paused ||
        !cperf_thread_in_scope(plotter->log, &plotter->timeline->scope, record->numbers[0]))
        return NULL;
    double bytes = 0;
    for (size_t i = 0; i < record->amounts.count; i++)
        bytes += (double)record->amounts.items[i].bytes;
    struct series series = series_of(plotter, SERIES_ALLOC_RATE, "");
    series.has_amounts = true;
    return timeline_put(plotter->timeline, series, allocation_at((double)record->time_ms, bytes));
}

static strata_error *plot_live(struct plotter *plotter, const struct cperf_record *record)
{
    struct live_types *live = &plotter->live;
    TRY(live_take(live, record));
    for (size_t i = 0; i < live->changed.count; i++) {
        const char *name = strset_text(&live->names, live->changed.items[i]);
        const struct live_amount *amount = &live->amounts.items[live->changed.items[i]];
        double ms = (double)record->time_ms;
        TRY(timeline_put(plotter->timeline, series_of(plotter, SERIES_LIVE_BYTES, name),
                         point_at(ms, (double)amount->bytes)));
        TRY(timeline_put(plotter->timeline, series_of(plotter, SERIES_LIVE_OBJECTS, name),
                         point_at(ms, (double)amount->objects)));
    }
    return NULL;
}

static strata_error *end_pause(struct plotter *plotter, double ms)
{
    double from_ms = plotter->paused_ms;
    plotter->paused_ms = NAN;
    if (!(ms >= from_ms))
        return NULL;
    return timeline_put(plotter->timeline, series_of(plotter, SERIES_PAUSED, ""),
                        (struct point){from_ms, ms, ms - from_ms});
}

static strata_error *take_record(void *context, const struct cperf_record *record)
{
    struct plotter *plotter = context;
    const struct cperf_log *log = plotter->log;
    double ms = (double)record->time_ms;
    if (plotter->follows_live)
        TRY(plot_live(plotter, record));
    switch (record->kind) {
    case CPERF_ALLOCATIONS:
        return plot_allocations(plotter, record);
    case CPERF_PROCESS_CPU:
        return plot_cpu(plotter,
                        series_of(plotter, SERIES_CPU, log->process_name ? log->process_name : ""),
                        &plotter->process_ms, ms, record->numbers[0], log->session.cores);
    case CPERF_THREAD_CPU:
        return plot_thread_cpu(plotter, record);
    case CPERF_GENERATIONS:
        TRY(plot_generations(plotter, SERIES_HEAP, ms, record->numbers));
        return plot_generations(plotter, SERIES_HEAP_RESERVED, ms,
                                record->numbers + CPERF_GENERATION_COUNT);
    case CPERF_PAUSE:
        plotter->paused_ms = record->is_paused ? plotter->paused_ms : ms;
        return NULL;
    case CPERF_RESUME:
        return end_pause(plotter, ms);
    default:
        return NULL;
    }
}

static strata_error *plot(struct plotter *plotter, const struct work *work)
{
    const struct cperf_log *log = plotter->log;
    struct timeline *timeline = plotter->timeline;
    double end_ms;
    TRY(cperf_read_all(log, work, take_record, plotter, &end_ms));
    TRY(end_pause(plotter, end_ms));
    timeline->end_ms = MAX(timeline->end_ms, end_ms);
    if (!log->session.cores && timeline_has(timeline, SERIES_CPU))
        TRY(notes_add(&timeline->notes, NOTE_NOT_RECORDED,
                      "Without proc.log the number of cores is unknown, so the process's CPU is a "
                      "percentage of one core, and the system's figures are missing."));
    return cperf_plot_system(log, timeline);
}

strata_error *cperf_timeline(struct strata_file *file, const struct work *work,
                             struct timeline *timeline)
{
    struct plotter plotter = {
        .log = file->state,
        .timeline = timeline,
        .live = {file->state},
        .follows_live =
            cperf_knows_live(file->state) && (timeline_wants(timeline, SERIES_LIVE_BYTES) ||
                                              timeline_wants(timeline, SERIES_LIVE_OBJECTS)),
        .process_ms = NAN,
        .paused_ms = NAN,
    };
    strata_error *error = plot(&plotter, work);
    live_free(&plotter.live);
    vec_free(&plotter.thread_ms);
    idtable_free(&plotter.threads);
    return error;
}
