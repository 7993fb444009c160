#include "base/strset.h"

uint32_t strset_find(const struct strset *set, struct bytes text)
{
    struct digest digest = digest_of(text, 0);
    return idmap_get(&set->ids, digest.key, digest.subkey);
}

strata_error *strset_intern(struct strset *set, struct bytes text, uint32_t *ret)
{
    struct digest digest = digest_of(text, 0);
    *ret = idmap_get(&set->ids, digest.key, digest.subkey);
    if (*ret != NO_INDEX)
        return NULL;
    char *copy = arena_copy(&set->storage, text.data, text.size);
    TRY(allocated(copy));
    *ret = (uint32_t)set->strings.count;
    TRY(vec_push(&set->strings, bytes_at(copy, text.size)));
    return idmap_put(&set->ids, digest.key, digest.subkey, *ret);
}

void strset_free(struct strset *set)
{
    vec_free(&set->strings);
    idmap_free(&set->ids);
    arena_free(&set->storage);
}
