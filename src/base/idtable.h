/* A map from ids to 32-bit indexes, for ids that mostly count up from 0. Those go into an array,
 * which is faster than hashing; the others go into a hash map. A zeroed table is empty. */
#ifndef STRATA_BASE_IDTABLE_H
#define STRATA_BASE_IDTABLE_H

#include "base/idmap.h"
#include "base/vec.h"

struct idtable {
    vec_u32 near;
    struct idmap far;
    size_t count;
};

/* NO_INDEX if absent. */
static inline uint32_t idtable_get(const struct idtable *table, uint64_t id)
{
    if (id < table->near.count && table->near.items[id] != NO_INDEX)
        return table->near.items[id];
    return idmap_get(&table->far, id, 0);
}

/* The id must be absent. */
MUST_CHECK static inline strata_error *idtable_add(struct idtable *table, uint64_t id,
                                                   uint32_t index)
{
    if (id > 4 * ++table->count + 4096)
        return idmap_put(&table->far, id, 0, index);
    TRY(vec_extend(&table->near, id + 1, 0xFF));
    table->near.items[id] = index;
    return NULL;
}

static inline void idtable_free(struct idtable *table)
{
    vec_free(&table->near);
    idmap_free(&table->far);
}

#endif
