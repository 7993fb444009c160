/* Counts the records that a reader could not use, so that each kind of fault makes one note that
 * gives its first place. A format lists its kinds in a table and keeps a fault for each. */
#ifndef STRATA_MODEL_FAULTS_H
#define STRATA_MODEL_FAULTS_H

#include "model/notes.h"

struct fault {
    uint64_t count, first_place;
};

struct fault_kind {
    enum note_kind note;
    const char *what;   /* starts a sentence: "A record of an unknown kind" */
    const char *effect; /* ends it: "skipped" */
};

static inline void fault_add(struct fault *fault, uint64_t place)
{
    if (!fault->count++ || place < fault->first_place)
        fault->first_place = place;
}

/* Adds faults that were counted further on in the file. */
static inline void fault_merge(struct fault *fault, struct fault later)
{
    fault->first_place = fault->count ? fault->first_place : later.first_place;
    fault->count += later.count;
}

/* `place` is "line" or "offset". */
MUST_CHECK strata_error *faults_report(const struct fault *faults, const struct fault_kind *kinds,
                                       size_t count, const char *place, struct notes *notes);

#endif
