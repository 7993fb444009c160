/* Pairs Start and Stop events into spans, and sums them up by name.
 *
 * A Stop ends the latest open Start of its name and process that has the same activity id, one on
 * its own thread first. Where either has no activity id, the thread alone decides. */
#ifndef STRATA_ANALYSIS_SPANS_H
#define STRATA_ANALYSIS_SPANS_H

#include "base/guid.h"
#include "base/strset.h"
#include "model/table.h"

/* One end of a span. */
struct span_end {
    uint32_t name; /* in `names` */
    uint32_t pid, tid;
    double time_ms;
    struct guid activity; /* zero for none */
    /* Where a field's value pairs the two ends, instead of the activity id and the thread. */
    bool has_key;
    bool may_repeat; /* a Start whose key is open already is the same one, logged again */
    struct digest key;
};

struct span {
    uint32_t name, pid, tid;
    uint32_t earlier_on_thread, earlier_in_activity; /* the Starts that were open before it */
    double start_ms, duration_ms;                    /* the duration is NAN until it stops */
    struct guid activity;
};

/* A zeroed log is empty. */
struct span_log {
    struct strset names;
    VEC(struct span) spans; /* in order of their start */
    struct idmap latest_open;
    uint64_t lone_stops;
};

MUST_CHECK strata_error *span_start(struct span_log *log, const struct span_end *start);
MUST_CHECK strata_error *span_stop(struct span_log *log, const struct span_end *stop);
void span_log_free(struct span_log *log);

/* Of the finished spans. With none, the figures other than the total are NAN. */
struct span_figures {
    uint64_t count, unfinished;
    double total_ms, median_ms, p95_ms, max_ms;
};

/* Sorts `durations`, in which NAN stands for an unfinished span. */
struct span_figures span_figures(double *durations, size_t count);

/* A row for each name, the largest total first. */
MUST_CHECK strata_error *span_summary_table(const struct span_log *log, struct table *ret);

#endif
