/* What a profile measures. Weights are integers, so that sums are exact in any order; a weight
 * times its metric's scale is a value in the metric's unit. */
#ifndef STRATA_MODEL_METRIC_H
#define STRATA_MODEL_METRIC_H

#include "model/table.h"

/* The scale of time, which is weighed in nanoseconds. */
#define MS_PER_NS 1e-6

struct metric {
    const char *name;
    enum unit unit;
    double scale;
    const char *how_to_record; /* completes "to get it, …"; NULL if there is no advice */
};

/* Names that outlive the list, the default first. */
typedef VEC(const char *) metric_names;

/* One of the metrics that docs/stacks.md lists, or NULL. "event:…" gives one that counts. */
const struct metric *metric_find(const char *name);
bool metric_names_contain(const metric_names *names, const char *name);

static inline double metric_value(const struct metric *metric, int64_t weight)
{
    return (double)weight * metric->scale;
}

/* Adds a cell with the weight in the metric's unit: an exact integer where the scale is 1. */
void table_weight(struct table *table, const struct metric *metric, int64_t weight);

#endif
