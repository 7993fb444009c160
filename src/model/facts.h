/* Rows of a key and a value, as `strata info` and `strata memory summary` show them. */
#ifndef STRATA_MODEL_FACTS_H
#define STRATA_MODEL_FACTS_H

#include "model/table.h"

static inline void table_fact_count(struct table *facts, const char *key, uint64_t value,
                                    enum unit unit)
{
    table_text(facts, key);
    table_uint(facts, value);
    table_set_unit(facts, unit);
}

/* Null unless `is_known`. */
static inline void table_fact_if(struct table *facts, bool is_known, const char *key,
                                 uint64_t value, enum unit unit)
{
    table_fact_count(facts, key, value, unit);
    if (!is_known && !facts->is_out_of_memory)
        vec_last(&facts->cells) = (struct cell){.type = CELL_NULL};
}

static inline void table_fact_real(struct table *facts, const char *key, double value,
                                   enum unit unit)
{
    table_text(facts, key);
    table_real(facts, value);
    table_set_unit(facts, unit);
}

/* No row for a NULL `text`. */
static inline void table_fact_text(struct table *facts, const char *key, const char *text)
{
    if (text) {
        table_text(facts, key);
        table_text(facts, text);
    }
}

#endif
