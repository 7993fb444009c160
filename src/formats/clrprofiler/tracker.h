/* Follows a log's objects from allocation through collections to death.
 *
 * Objects are kept in a pool for each generation, so a collection costs what it condemns and not
 * what the heap holds. It takes effect when it ends, or when tracker_settle() is called. */
#ifndef STRATA_FORMATS_CLRPROFILER_TRACKER_H
#define STRATA_FORMATS_CLRPROFILER_TRACKER_H

#include "formats/clrprofiler/log.h"

struct live_object {
    uint64_t address;
    int64_t allocated_ns;
    uint32_t stack, tid;
};

enum fate { FATE_ALLOCATED, FATE_MOVED, FATE_DEAD, FATE_QUEUED, FATE_QUEUED_CRITICAL };

/* Addresses that survive, or that belong to a generation. */
struct address_run {
    uint64_t start, length;
    uint64_t value; /* the new start, or the generation */
};

typedef VEC(struct address_run) address_runs;
typedef VEC(struct live_object) object_pool;

/* Set the first four members and zero the rest. */
struct tracker {
    const struct clr_log *log;
    const struct work *work;
    strata_error *(*observe)(void *context, enum fate fate, const struct live_object *object);
    void *context;

    object_pool pools[OLDEST_GENERATION + 1];
    bool is_collecting;
    int64_t collection_ns; /* when the latest one started */
    int generation;
    size_t young_count; /* objects allocated since the start are not condemned */
    address_runs survivors, ranges_before, ranges_after;
    struct idmap queued; /* by address and whether that is the new one; the value is a fate */
    uint64_t counts[OLDEST_GENERATION + 1];
    uint64_t unmatched_queued;
    struct fault unfinished;
    uint64_t collection_line; /* 0 while only its survivors tell of it */
    object_pool condemned;
};

MUST_CHECK strata_error *tracker_take(struct tracker *tracker, const struct clr_record *record);
/* Ignores later records, except to follow a collection that started in time to its end. */
MUST_CHECK strata_error *tracker_take_until(struct tracker *tracker,
                                            const struct clr_record *record, int64_t end_ns);
/* Applies the collection that is under way, if any, with the survivors reported so far. */
MUST_CHECK strata_error *tracker_settle(struct tracker *tracker);
/* After the last record that matters. Adds notes on what could not be followed. */
MUST_CHECK strata_error *tracker_finish(struct tracker *tracker, struct notes *notes);
void tracker_free(struct tracker *tracker);

#endif
