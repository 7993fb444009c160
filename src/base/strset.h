/* Interned strings. Ids count up from 0 in order of first appearance, so they can index arrays.
 * The strings are NUL-terminated and never move. A zeroed set is empty. */
#ifndef STRATA_BASE_STRSET_H
#define STRATA_BASE_STRSET_H

#include "base/arena.h"
#include "base/idmap.h"
#include "base/vec.h"

struct strset {
    VEC(struct bytes) strings;
    struct idmap ids;
    struct arena storage;
};

MUST_CHECK strata_error *strset_intern(struct strset *set, struct bytes text, uint32_t *ret);
/* NO_INDEX if absent. */
uint32_t strset_find(const struct strset *set, struct bytes text);
void strset_free(struct strset *set);

static inline size_t strset_count(const struct strset *set)
{
    return set->strings.count;
}

static inline struct bytes strset_bytes(const struct strset *set, uint32_t id)
{
    return set->strings.items[id];
}

static inline const char *strset_text(const struct strset *set, uint32_t id)
{
    return (const char *)set->strings.items[id].data;
}

#endif
