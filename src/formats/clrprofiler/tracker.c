#include "formats/clrprofiler/tracker.h"

#include <inttypes.h>

static int by_start(const void *left, const void *right)
{
    const struct address_run *a = left, *b = right;
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->length, b->length);
}

/* In sorted runs. NULL if none holds the address. */
static const struct address_run *find_run(const address_runs *runs, uint64_t address)
{
    const struct address_run *run = runs->items;
    if (!runs->count)
        return NULL;
    for (size_t count = runs->count; count > 1; count -= count / 2)
        run += run[count / 2].start <= address ? count / 2 : 0;
    return address >= run->start && address - run->start < run->length ? run : NULL;
}

static strata_error *read_ranges(const struct clr_record *record, address_runs *ret)
{
    ret->count = 0;
    for (size_t i = GC_RANGES_FROM; i < record->number_count; i += GC_RANGE_WIDTH) {
        const uint64_t *range = &record->numbers[i];
        TRY(vec_push(ret,
                     (struct address_run){range[0], range[1], MIN(range[3], OLDEST_GENERATION)}));
    }
    vec_sort(ret, by_start);
    return NULL;
}

static strata_error *observe(struct tracker *tracker, enum fate fate,
                             const struct live_object *object)
{
    return tracker->observe ? tracker->observe(tracker->context, fate, object) : NULL;
}

static strata_error *check_queued(struct tracker *tracker, const struct live_object *object,
                                  bool is_new_address)
{
    if (!tracker->queued.count)
        return NULL;
    uint32_t fate = idmap_remove(&tracker->queued, object->address, is_new_address);
    return fate == NO_INDEX ? NULL : observe(tracker, fate, object);
}

static strata_error *judge(struct tracker *tracker, struct live_object object, int pool)
{
    TRY(check_queued(tracker, &object, false));
    const struct address_run *run = find_run(&tracker->survivors, object.address);
    if (!run) {
        const struct address_run *range = find_run(&tracker->ranges_before, object.address);
        if (!range || range->value <= (uint64_t)tracker->generation)
            return observe(tracker, FATE_DEAD, &object);
        return vec_push(&tracker->pools[range->value], object);
    }
    object.address += run->value - run->start;
    if (run->value != run->start)
        TRY(observe(tracker, FATE_MOVED, &object));
    TRY(check_queued(tracker, &object, true));
    const struct address_run *range = find_run(&tracker->ranges_after, object.address);
    pool = range ? (int)range->value : MIN(pool + 1, OLDEST_GENERATION);
    return vec_push(&tracker->pools[pool], object);
}

static void end_collection(struct tracker *tracker)
{
    tracker->is_collecting = false;
    tracker->survivors.count = tracker->ranges_before.count = tracker->ranges_after.count = 0;
    tracker->unmatched_queued += tracker->queued.count;
    idmap_free(&tracker->queued);
}

strata_error *tracker_settle(struct tracker *tracker)
{
    if (!tracker->is_collecting)
        return NULL;
    vec_sort(&tracker->survivors, by_start);
    size_t ends[OLDEST_GENERATION + 1];
    tracker->condemned.count = 0;
    for (int i = 0; i <= tracker->generation; i++) {
        object_pool *pool = &tracker->pools[i];
        size_t count = i ? pool->count : tracker->young_count;
        TRY(vec_append(&tracker->condemned, pool->items, count));
        pool->count -= count;
        if (pool->count)
            memmove(pool->items, pool->items + count, pool->count * sizeof *pool->items);
        ends[i] = tracker->condemned.count;
    }
    size_t at = 0;
    for (int i = 0; i <= tracker->generation; i++) {
        for (; at < ends[i]; at++) {
            if (at % 65536 == 65535)
                TRY(work_step(tracker->work, "following objects", at, tracker->condemned.count));
            TRY(judge(tracker, tracker->condemned.items[at], i));
        }
    }
    end_collection(tracker);
    return NULL;
}

/* Without ranges nothing marks a collection's end, so it lasts until the program goes on. One
 * that reports no survivors at all is taken not to have reported them. */
static strata_error *leave_collection(struct tracker *tracker)
{
    if (!tracker->is_collecting)
        return NULL;
    if (tracker->log->has_kind['b'])
        fault_add(&tracker->unfinished, tracker->collection_line);
    else if (tracker->survivors.count)
        return tracker_settle(tracker);
    end_collection(tracker);
    return NULL;
}

static void start_collection(struct tracker *tracker, const struct clr_record *record,
                             uint64_t generation)
{
    tracker->is_collecting = true;
    tracker->collection_ns = record->time_ns;
    tracker->collection_line = record->line;
    tracker->generation = (int)MIN(generation, OLDEST_GENERATION);
    tracker->young_count = tracker->pools[0].count;
}

/* The counts may come before the survivors that they belong to, or after them. */
static strata_error *take_counts(struct tracker *tracker, const struct clr_record *record)
{
    int generation = clr_counted_generation(record, tracker->counts);
    if (generation < 0)
        return NULL;
    if (tracker->is_collecting && !tracker->collection_line) {
        tracker->generation = generation;
        return tracker_settle(tracker);
    }
    TRY(leave_collection(tracker));
    start_collection(tracker, record, (uint64_t)generation);
    return NULL;
}

static strata_error *take_survivors(struct tracker *tracker, const struct clr_record *record)
{
    const uint64_t *numbers = record->numbers;
    if (!tracker->is_collecting && !tracker->log->has_kind['b']) {
        start_collection(tracker, record, 0);
        tracker->collection_line = 0;
    }
    if (!tracker->is_collecting || !numbers[2])
        return NULL;
    return vec_push(&tracker->survivors, (struct address_run){numbers[0], numbers[2], numbers[1]});
}

strata_error *tracker_take(struct tracker *tracker, const struct clr_record *record)
{
    switch (record->kind) {
    case CLR_ALLOCATION:
        if (!tracker->log->has_kind['b'])
            TRY(leave_collection(tracker));
        TRY(vec_push(&tracker->pools[0], (struct live_object){record->numbers[0], record->time_ns,
                                                              record->stack, record->tid}));
        return observe(tracker, FATE_ALLOCATED, &vec_last(&tracker->pools[0]));
    case CLR_GC_START:
        TRY(leave_collection(tracker));
        start_collection(tracker, record, record->numbers[1]);
        return read_ranges(record, &tracker->ranges_before);
    case CLR_GC_END:
        TRY(read_ranges(record, &tracker->ranges_after));
        return tracker_settle(tracker);
    case CLR_GC_COUNTS:
        return take_counts(tracker, record);
    case CLR_SURVIVORS:
        return take_survivors(tracker, record);
    case CLR_FINALIZER:
        return idmap_put(&tracker->queued, record->numbers[1], tracker->survivors.count > 0,
                         record->numbers[0] ? FATE_QUEUED_CRITICAL : FATE_QUEUED);
    default:
        return NULL;
    }
}

strata_error *tracker_take_until(struct tracker *tracker, const struct clr_record *record,
                                 int64_t end_ns)
{
    if (record->time_ns <= end_ns)
        return tracker_take(tracker, record);
    if (!tracker->is_collecting)
        return NULL;
    if (record->kind == CLR_ALLOCATION)
        return tracker->log->has_kind['b'] ? NULL : leave_collection(tracker);
    if (record->kind == CLR_GC_START || (record->kind == CLR_GC_COUNTS && tracker->collection_line))
        return leave_collection(tracker);
    return tracker_take(tracker, record);
}

strata_error *tracker_finish(struct tracker *tracker, struct notes *notes)
{
    static const struct fault_kind unfinished = {NOTE_TRUNCATED, "A collection that never ends",
                                                 "it is taken to have moved and freed nothing"};
    const struct clr_log *log = tracker->log;
    TRY(leave_collection(tracker));
    end_collection(tracker);
    TRY(faults_report(&tracker->unfinished, &unfinished, 1, "line", &log->file->notes));
    if (tracker->unmatched_queued)
        TRY(notes_add(notes, NOTE_UNRESOLVED,
                      "%" PRIu64 " of the objects queued for finalization have no logged "
                      "allocation, so reports by type or stack leave them out.",
                      tracker->unmatched_queued));
    if (!log->has_kind['g'] || log->has_kind['b'])
        return NULL;
    return notes_add(notes, NOTE_ESTIMATED,
                     "This old log does not say where its generations lie, so which objects are "
                     "alive is worked out from their ages.");
}

void tracker_free(struct tracker *tracker)
{
    for (size_t i = 0; i < COUNT_OF(tracker->pools); i++)
        vec_free(&tracker->pools[i]);
    vec_free(&tracker->survivors);
    vec_free(&tracker->ranges_before);
    vec_free(&tracker->ranges_after);
    idmap_free(&tracker->queued);
    vec_free(&tracker->condemned);
}
