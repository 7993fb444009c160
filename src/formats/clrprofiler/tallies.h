/* Counts a log's calls and allocations by stack and thread.
 *
 * This is where a large log's time goes, so each thread has a plain array of counts by stack id
 * for as long as those fit in MAX_TALLY_CELLS. Only the pages of it that are used take memory. */
#ifndef STRATA_FORMATS_CLRPROFILER_TALLIES_H
#define STRATA_FORMATS_CLRPROFILER_TALLIES_H

#include "formats/clrprofiler/log.h"

enum { MAX_TALLY_CELLS = 1 << 28 };

/* The calls, or the allocations, of one thread on one stack. */
struct tally {
    uint64_t count;
    uint32_t stack, tid;
    uint32_t cell; /* where more of them are being counted, or NO_INDEX */
    bool is_allocation, has_first_call;
};

typedef VEC(struct tally) tally_list;

/* Set `log` and zero the rest. */
struct tallies {
    const struct clr_log *log;
    tally_list list;
    /* Two cells for each stack id: 0 before its first record, then 1 more than those counted. */
    VEC(uint32_t *) cells;
    struct idmap cells_by_thread;
    struct idmap others[2]; /* indexes in `list` of calls and allocations that have no cell */
};

/* Adds `fresh`, which has no `cell` yet, or its count if the record's like has been seen. */
MUST_CHECK strata_error *tallies_add(struct tallies *tallies, const struct clr_record *record,
                                     struct tally fresh);
/* Counts, `step` for each, those whose like has been added before, except on the threads in
 * `held_threads`. */
void tallies_count(struct tallies *tallies, struct clr_activity *activities, size_t count,
                   uint32_t step, const struct idmap *held_threads);
/* Leaves the whole counts in `list`, in the order of the stacks. */
MUST_CHECK strata_error *tallies_finish(struct tallies *tallies);
void tallies_free(struct tallies *tallies);

#endif
