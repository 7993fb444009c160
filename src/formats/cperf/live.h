/* What is alive of each type: it rises with every allocation, and each collection resets it to
 * what survived. The trace does not follow single objects. */
#ifndef STRATA_FORMATS_CPERF_LIVE_H
#define STRATA_FORMATS_CPERF_LIVE_H

#include "formats/cperf/log.h"

struct live_amount {
    uint64_t objects, bytes;
    bool is_changed, is_present;
};

/* Set `log` and zero the rest. Classes that share a name are one type. */
struct live_types {
    const struct cperf_log *log;
    struct strset names;
    VEC(struct live_amount) amounts; /* by name */
    vec_u32 changed;                 /* by the last record */
    vec_u32 present;                 /* those that a collection has to reset */
    struct idtable classes;
};

/* False if the trace has collections, or may have had, and does not say what survived them. */
bool cperf_knows_live(const struct cperf_log *log);
MUST_CHECK strata_error *live_take(struct live_types *live, const struct cperf_record *record);
void live_free(struct live_types *live);

#endif
