/* Turns a cperf trace's ids of functions, positions and classes into a profile's frames. */
#ifndef STRATA_FORMATS_CPERF_FRAMES_H
#define STRATA_FORMATS_CPERF_FRAMES_H

#include "formats/cperf/log.h"

/* Stands for a frame whose record was lost. */
#define LOST_FUNCTION UINT64_MAX

enum { NAMER_FUNCTION, NAMER_CLASS, NAMER_LINE, NAMER_FAULT_COUNT };

/* Set the first three members and zero the rest. */
struct frame_namer {
    const struct cperf_log *log;
    struct profile *profile;
    const struct profile_request *lines; /* NULL unless source lines are wanted */

    uint64_t line; /* of the record being read, for notes */
    struct fault faults[NAMER_FAULT_COUNT];
    struct idtable functions, classes;
    struct idmap positions; /* by position and the function's frame */
    struct symbol_store *store;
    VEC(const struct symbol_search *) searches; /* by a module's index in the log's `texts` */
};

MUST_CHECK strata_error *namer_new_frame(struct frame_namer *namer, struct cperf_frame frame,
                                         uint32_t *ret);

MUST_CHECK static inline strata_error *namer_frame(struct frame_namer *namer,
                                                   struct cperf_frame frame, uint32_t *ret)
{
    *ret = idtable_get(&namer->functions, frame.function);
    if (*ret != NO_INDEX && namer->lines)
        *ret = idmap_get(&namer->positions, frame.position, *ret);
    return *ret == NO_INDEX ? namer_new_frame(namer, frame, ret) : NULL;
}

MUST_CHECK strata_error *namer_type(struct frame_namer *namer, uint64_t class, uint32_t *ret);
/* Adds notes on what could not be named to the profile's. */
MUST_CHECK strata_error *namer_finish(struct frame_namer *namer);
void namer_free(struct frame_namer *namer);

#endif
