/* What a format implements to become a trace: it lists chunks, and decodes one on request. */
#ifndef STRATA_MODEL_TRACE_DECODER_H
#define STRATA_MODEL_TRACE_DECODER_H

#include "model/trace.h"

/* A schema, with what the scan's listeners want of it. No tags means skip the event. */
struct schema_use {
    const struct schema *schema;
    uint64_t tags;
};

/* One thread's view of a scan. */
struct scan_worker {
    struct trace *trace;
    const struct scan *scan;
    VEC(struct schema_use) uses; /* by schema index; `schema` is NULL until first used */
    struct idmap schema_ids;     /* spares taking the trace's lock */
    struct scan_state *shared;
};

/* What one chunk decodes to. */
struct batch {
    VEC(struct event) events; /* only those with tags, in file order */
    VEC(uint8_t) storage;     /* for events to point into, such as a decompressed chunk */
    uint64_t event_count;     /* skipped ones too */
    int64_t last_ticks;
    char damage[160]; /* see batch_damage() */
};

struct trace_decoder {
    /* Optional: lists the chunks before the first scan, for a format that does not when opened. */
    strata_error *(*prepare)(struct trace *trace, const struct work *work);
    /* Runs on any thread, beside other calls. Damage is no error: keep what came before it. */
    strata_error *(*decode)(struct scan_worker *worker, const struct chunk *chunk,
                            struct batch *batch);
    /* Optional: runs when a scan has reached the end for the first time, to count losses. */
    strata_error *(*finish)(struct trace *trace);
};

/* The clock starts as nanoseconds from 0. */
void trace_init(struct trace *trace, const struct trace_decoder *decoder, void *state,
                struct notes *notes);
void trace_free(struct trace *trace);

/* A rate that no clock has is noted, and the one set before is kept. */
MUST_CHECK strata_error *trace_set_frequency(struct trace *trace, int64_t ticks_per_second);
/* If time 0 lies absurdly far from the chunks' times, notes it and counts from the first chunk. */
MUST_CHECK strata_error *trace_check_zero(struct trace *trace);

MUST_CHECK strata_error *trace_name_thread(struct trace *trace, uint32_t pid, uint32_t tid,
                                           struct bytes name);

/* Copies the schema with its texts, unless one has this key already. Gives its index. */
MUST_CHECK strata_error *trace_add_schema(struct trace *trace, struct digest key,
                                          const struct schema *schema, uint32_t *ret);

/* The same during a scan. Try worker_find_schema() first: it gives NO_INDEX on a miss. */
MUST_CHECK strata_error *worker_add_schema(struct scan_worker *worker, struct digest key,
                                           const struct schema *schema, uint32_t *ret);

static inline uint32_t worker_find_schema(const struct scan_worker *worker, struct digest key)
{
    return idmap_get(&worker->schema_ids, key.key, key.subkey);
}

MUST_CHECK strata_error *worker_classify(struct scan_worker *worker, uint32_t schema);

extern const struct event BLANK_EVENT;

/* Counts a record. If a listener wants it, gives an event to fill in; otherwise NULL. The event
 * has its time and schema, unknown ids, and zeros elsewhere. */
MUST_CHECK static inline strata_error *batch_add(struct batch *batch, struct scan_worker *worker,
                                                 uint32_t schema, int64_t ticks, struct event **ret)
{
    *ret = NULL;
    batch->event_count++;
    batch->last_ticks = MAX(batch->last_ticks, ticks);
    if (schema >= worker->uses.count || !worker->uses.items[schema].schema)
        TRY(worker_classify(worker, schema));
    const struct schema_use *use = &worker->uses.items[schema];
    if (!use->tags)
        return NULL;
    TRY(vec_reserve(&batch->events, 1));
    *ret = &batch->events.items[batch->events.count++];
    /* Copied, since gcc clears a record of this size with a slow string instruction. */
    memcpy(*ret, &BLANK_EVENT, sizeof **ret);
    (*ret)->ticks = ticks;
    (*ret)->schema = use->schema;
    (*ret)->tags = use->tags;
    return NULL;
}

/* Records the chunk's first fault: a phrase with the cause and the offset in the file. */
void batch_damage(struct batch *batch, const char *format, ...) PRINTF_LIKE(2);

#endif
