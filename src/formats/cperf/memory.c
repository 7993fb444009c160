/* What a cperf trace has for `strata memory`. */
#include "formats/cperf/live.h"
#include "model/gc_log.h"
#include "model/memory_summary.h"
#include "model/objects.h"

struct counter {
    const struct scope *scope;
    double until_ms;
    struct live_types live;
    struct memory_summary summary;
};

/* Survivors are counted by type alone, so it is unknown when or on which thread they were made. */
static bool takes_in_all_survivors(const struct scope *scope)
{
    return !scope->threads && scope->start_ms <= 0;
}

static strata_error *count_record(void *context, const struct cperf_record *record)
{
    struct counter *counter = context;
    struct memory_summary *summary = &counter->summary;
    double ms = (double)record->time_ms;
    if (record->kind == CPERF_ALLOCATIONS && !record->is_paused &&
        scope_has_time(counter->scope, ms) &&
        cperf_thread_in_scope(counter->live.log, counter->scope, record->numbers[0])) {
        for (size_t i = 0; i < record->amounts.count; i++) {
            summary->allocated_objects += record->amounts.items[i].objects;
            summary->allocated_bytes += record->amounts.items[i].bytes;
            if ((summary->allocated_objects | summary->allocated_bytes) >> 62)
                return error_limit("the allocations add up to more than 2^62");
        }
    }
    return ms <= counter->until_ms ? live_take(&counter->live, record) : NULL;
}

static strata_error *give_survivors(struct counter *counter, const struct object_request *request,
                                    struct object_sink *sink)
{
    const struct live_types *live = &counter->live;
    if (!cperf_knows_live(live->log))
        return error_no_data("the trace does not say what survived its collections");
    if (!takes_in_all_survivors(&request->scope) || request->scope.end_ms < request->at_ms)
        return error_no_data("a cperf trace counts survivors by type alone, so they cannot be "
                             "narrowed by when or on which thread they were allocated");
    double end_ms;
    TRY(cperf_read_all(live->log, request->work, count_record, counter, &end_ms));
    struct object_group group = {.allocated_ns = UNKNOWN_TIME,
                                 .seen_ns = ms_to_ns(MIN(end_ms, request->at_ms))};
    uint32_t process, frame;
    TRY(cperf_add_process(live->log, &sink->profile->processes, &process));
    TRY(profile_thread(sink->profile, process, UNKNOWN_ID, &group.thread));
    for (size_t i = 0; i < live->present.count; i++) {
        uint32_t type = live->present.items[i];
        struct frame_text text = {.function = strset_bytes(&live->names, type), .kind = FRAME_TYPE};
        TRY(profile_frame(sink->profile, &text, &frame));
        TRY(profile_push_frame(sink->profile, EMPTY_STACK, frame, &group.stack));
        group.count = live->amounts.items[type].objects;
        group.bytes = live->amounts.items[type].bytes;
        TRY(sink->take(sink->context, &group));
    }
    return NULL;
}

strata_error *cperf_objects(struct strata_file *file, const struct object_request *request,
                            struct object_sink *sink)
{
    const struct cperf_log *log = file->state;
    if (!log->has_kind[CPERF_ALLOCATIONS] && !log->has_kind[CPERF_SURVIVORS])
        return error_no_data("the trace has no allocations. To get them, profile with memory "
                             "tracing on");
    if (request->set == OBJECTS_ALLOCATED)
        return cperf_allocations(log, request, sink);
    if (request->set != OBJECTS_LIVE)
        return error_no_data("a cperf trace records neither moves nor finalizers; a CLRProfiler "
                             "log does");
    struct counter counter = {&request->scope, request->at_ms, {log}};
    strata_error *error = give_survivors(&counter, request, sink);
    live_free(&counter.live);
    return error;
}

static strata_error *summarise(struct counter *counter, const struct work *work, struct gc_log *gc)
{
    const struct cperf_log *log = counter->live.log;
    struct memory_summary *summary = &counter->summary;
    TRY(cperf_read_all(log, work, count_record, counter, NULL));
    for (size_t i = 0; i < counter->live.amounts.count; i++) {
        summary->live_objects += counter->live.amounts.items[i].objects;
        summary->live_bytes += counter->live.amounts.items[i].bytes;
    }
    summary->has_allocations = log->has_kind[CPERF_ALLOCATIONS];
    summary->has_live = cperf_knows_live(log) && takes_in_all_survivors(counter->scope);
    summary->has_collections = summary->has_reasons = !log->is_from_earlier_writer;
    return cperf_count_collections(log, work, counter->scope, gc, summary);
}

strata_error *cperf_memory_facts(struct strata_file *file, const struct scope *scope,
                                 const struct work *work, struct table *facts)
{
    struct counter counter = {scope, scope->end_ms, {file->state}};
    struct gc_log gc = {0};
    strata_error *error = summarise(&counter, work, &gc);
    gc_log_free(&gc);
    live_free(&counter.live);
    return memory_summary_finish(&counter.summary, error, &file->notes, facts);
}
