/* Follows each thread's stack through a cperf trace, and charges samples and allocations to it.
 * During a pause stacks still change, but nothing is charged. */
#include <inttypes.h>

#include "formats/cperf/frames.h"
#include "model/objects.h"

/* A skipped record can leave a stack shorter than the next one expects. */
enum { MOST_LOST_FRAMES = 256 };

enum measure { MEASURE_TIME, MEASURE_SAMPLES, MEASURE_OBJECTS };

struct level {
    uint64_t function;
    uint32_t stack; /* that ends with this frame */
};

struct thread_state {
    VEC(struct level) levels;
    int64_t charged_until_ms;
    bool is_in_scope;
};

struct replay {
    const struct cperf_log *log;
    struct profile *profile;
    const struct scope *scope;
    enum measure measure;
    struct object_sink *sink; /* for MEASURE_OBJECTS */
    struct frame_namer namer;

    uint32_t process;
    VEC(struct thread_state) threads; /* as the profile's */
    struct idtable thread_ids;
    int64_t latest_sample_ms, resumed_ms;
    uint64_t paused_records;
    struct fault misfits;
};

/* Two threads may have had the same OS thread in turn, so they are not interned by it. */
static strata_error *add_thread(struct replay *replay, uint64_t id, uint32_t *ret)
{
    struct profile *profile = replay->profile;
    char label[CPERF_LABEL_SIZE];
    struct thread thread = {cperf_os_thread(replay->log, id), replay->process};
    TRY(strset_intern(&profile->strings, bytes_of(cperf_thread_name(id, label)), &thread.name));
    *ret = (uint32_t)profile->threads.count;
    TRY(vec_push(&profile->threads, thread));
    TRY(vec_push(&replay->threads,
                 (struct thread_state){.charged_until_ms = replay->latest_sample_ms,
                                       .is_in_scope =
                                           cperf_thread_in_scope(replay->log, replay->scope, id)}));
    return idtable_add(&replay->thread_ids, id, *ret);
}

static inline strata_error *find_thread(struct replay *replay, uint64_t id, uint32_t *ret)
{
    *ret = idtable_get(&replay->thread_ids, id);
    return *ret == NO_INDEX ? add_thread(replay, id, ret) : NULL;
}

static inline uint32_t stack_at(const struct thread_state *thread, size_t depth)
{
    return depth ? thread->levels.items[depth - 1].stack : EMPTY_STACK;
}

static inline strata_error *stack_with(struct replay *replay, uint32_t parent,
                                       struct cperf_frame frame, uint32_t *ret)
{
    uint32_t index;
    TRY(namer_frame(&replay->namer, frame, &index));
    return profile_push_frame(replay->profile, parent, index, ret);
}

static inline strata_error *push(struct replay *replay, struct thread_state *thread,
                                 struct cperf_frame frame)
{
    struct level level = {frame.function};
    TRY(stack_with(replay, stack_at(thread, thread->levels.count), frame, &level.stack));
    return vec_push(&thread->levels, level);
}

/* The thread's stack with its innermost frame at another position. */
static strata_error *stack_moved_to(struct replay *replay, const struct thread_state *thread,
                                    uint64_t position, uint32_t *ret)
{
    size_t depth = thread->levels.count;
    *ret = stack_at(thread, depth);
    if (!replay->namer.lines || !depth || position == NO_POSITION)
        return NULL;
    return stack_with(replay, stack_at(thread, depth - 1),
                      (struct cperf_frame){vec_last(&thread->levels).function, position}, ret);
}

static strata_error *change_stack(struct replay *replay, struct thread_state *thread,
                                  const struct cperf_record *record)
{
    uint64_t kept = record->numbers[2], depth = thread->levels.count;
    if (record->numbers[3] != depth || kept > depth)
        fault_add(&replay->misfits, record->line);
    thread->levels.count = MIN(kept, depth);
    while (thread->levels.count < MIN(kept, depth + MOST_LOST_FRAMES))
        TRY(push(replay, thread, (struct cperf_frame){LOST_FUNCTION}));
    if (thread->levels.count && replay->namer.lines) {
        uint32_t stack;
        TRY(stack_moved_to(replay, thread, record->numbers[4], &stack));
        vec_last(&thread->levels).stack = stack;
    }
    for (size_t i = 0; i < record->frames.count; i++)
        TRY(push(replay, thread, record->frames.items[i]));
    return NULL;
}

static strata_error *take_sample(struct replay *replay, const struct cperf_record *record)
{
    uint32_t index;
    TRY(find_thread(replay, record->numbers[0], &index));
    struct thread_state *thread = &replay->threads.items[index];
    replay->latest_sample_ms = record->time_ms;
    TRY(change_stack(replay, thread, record));
    if (!record->numbers[1] || replay->measure == MEASURE_OBJECTS)
        return NULL;
    replay->paused_records += record->is_paused;
    int64_t from_ms = MAX(thread->charged_until_ms, replay->resumed_ms);
    thread->charged_until_ms = MAX(thread->charged_until_ms, record->time_ms);
    struct sample sample = {record->time_ms * 1000000, (int64_t)record->numbers[1],
                            stack_at(thread, thread->levels.count), index};
    if (replay->measure == MEASURE_TIME)
        sample.weight = MAX(record->time_ms - from_ms, 0) * 1000000;
    return record->is_paused ? NULL : profile_add_sample(replay->profile, sample, NULL);
}

static strata_error *take_allocations(struct replay *replay, const struct cperf_record *record)
{
    struct object_group group = {.allocated_ns = record->time_ms * 1000000};
    group.seen_ns = group.allocated_ns;
    TRY(find_thread(replay, record->numbers[0], &group.thread));
    if (replay->measure != MEASURE_OBJECTS)
        return NULL;
    replay->paused_records += record->is_paused;
    const struct thread_state *thread = &replay->threads.items[group.thread];
    if (record->is_paused || !thread->is_in_scope ||
        !scope_has_time(replay->scope, (double)record->time_ms))
        return NULL;
    for (size_t i = 0; i < record->amounts.count; i++) {
        const struct cperf_amount *amount = &record->amounts.items[i];
        uint32_t type;
        TRY(stack_moved_to(replay, thread, amount->position, &group.stack));
        TRY(namer_type(&replay->namer, amount->class, &type));
        TRY(profile_push_frame(replay->profile, group.stack, type, &group.stack));
        group.count = amount->objects;
        group.bytes = amount->bytes;
        TRY(replay->sink->take(replay->sink->context, &group));
    }
    return NULL;
}

static strata_error *take_record(void *context, const struct cperf_record *record)
{
    struct replay *replay = context;
    uint32_t thread;
    replay->namer.line = record->line;
    if (record->kind == CPERF_SAMPLE)
        return take_sample(replay, record);
    switch (record->kind) {
    case CPERF_ALLOCATIONS:
        return take_allocations(replay, record);
    case CPERF_RESUME:
        replay->resumed_ms = record->time_ms;
        return NULL;
    case CPERF_THREAD_CREATE:
        return find_thread(replay, record->numbers[1], &thread);
    case CPERF_THREAD_ASSIGN:
    case CPERF_THREAD_CPU:
        return find_thread(replay, record->numbers[0], &thread);
    default:
        return NULL;
    }
}

static strata_error *follow(struct replay *replay, const struct work *work)
{
    static const struct fault_kind misfit = {
        NOTE_TRUNCATED, "A sample that does not fit its thread's stack",
        "a record before it is missing, so its outer frames may be wrong"};
    TRY(cperf_add_process(replay->log, &replay->profile->processes, &replay->process));
    TRY(cperf_read_all(replay->log, work, take_record, replay, NULL));
    TRY(faults_report(&replay->misfits, &misfit, 1, "line", &replay->log->file->notes));
    if (replay->paused_records)
        TRY(notes_add(&replay->profile->notes, NOTE_INFO,
                      "Records written while tracing was paused are left out: %" PRIu64 " of them.",
                      replay->paused_records));
    return namer_finish(&replay->namer);
}

static strata_error *follow_and_free(struct replay *replay, const struct work *work)
{
    replay->namer.log = replay->log;
    replay->namer.profile = replay->profile;
    strata_error *error = follow(replay, work);
    for (size_t i = 0; i < replay->threads.count; i++)
        vec_free(&replay->threads.items[i].levels);
    vec_free(&replay->threads);
    idtable_free(&replay->thread_ids);
    namer_free(&replay->namer);
    return error;
}

static strata_error *add_objects(void *context, const struct object_group *group)
{
    struct profile *profile = context;
    uint64_t weight = profile->metric.unit == UNIT_BYTES ? group->bytes : group->count;
    return profile_add_sample(
        profile, (struct sample){group->seen_ns, (int64_t)weight, group->stack, group->thread},
        NULL);
}

strata_error *cperf_profile(struct strata_file *file, const struct profile_request *request,
                            struct profile *ret)
{
    TRY(profile_init(ret, metric_find(request->metric), request));
    ret->has_times = true;
    struct object_sink sink = {ret, add_objects, ret};
    struct replay replay = {
        .log = file->state,
        .profile = ret,
        .scope = &request->scope,
        .measure = strcmp(request->metric, "wall") == 0      ? MEASURE_TIME
                   : strcmp(request->metric, "samples") == 0 ? MEASURE_SAMPLES
                                                             : MEASURE_OBJECTS,
        .sink = &sink,
        .namer.lines = request->wants_lines ? request : NULL,
    };
    return follow_and_free(&replay, request->work);
}

strata_error *cperf_allocations(const struct cperf_log *log, const struct object_request *request,
                                struct object_sink *sink)
{
    struct replay replay = {log, sink->profile, &request->scope, MEASURE_OBJECTS, sink};
    return follow_and_free(&replay, request->work);
}
