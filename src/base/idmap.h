/* A hash map from a 96-bit key, given as a 64-bit and a 32-bit part, to a 32-bit index. Open
 * addressing in one flat array. A zeroed map is empty. NO_INDEX cannot be stored. */
#ifndef STRATA_BASE_IDMAP_H
#define STRATA_BASE_IDMAP_H

#include "base/bytes.h"
#include "base/error.h"

struct idmap_slot {
    uint64_t key;
    uint32_t subkey;
    uint32_t value; /* NO_INDEX in a free slot */
};

struct idmap {
    struct idmap_slot *slots;
    size_t count, capacity; /* the capacity is a power of two */
    uint64_t seed;          /* unknown to a file's author, so keys cannot be made to collide */
};

static inline size_t idmap_home(const struct idmap *map, uint64_t key, uint32_t subkey)
{
    __uint128_t product = (__uint128_t)(key ^ map->seed) *
                          (0x9E3779B97F4A7C15 + (uint64_t)subkey * 0xD6E8FEB86659FD92);
    uint64_t mixed = (uint64_t)(product >> 64) ^ (uint64_t)product;
    return (size_t)(mixed * 0xBF58476D1CE4E5B9 >> 32) & (map->capacity - 1);
}

/* The key's slot, or the free one where it would go. The map has slots. */
static inline struct idmap_slot *idmap_probe(const struct idmap *map, uint64_t key, uint32_t subkey)
{
    for (size_t at = idmap_home(map, key, subkey);; at = (at + 1) & (map->capacity - 1)) {
        struct idmap_slot *slot = &map->slots[at];
        if ((slot->key == key && slot->subkey == subkey) || slot->value == NO_INDEX)
            return slot;
    }
}

/* NO_INDEX if absent. */
static inline uint32_t idmap_get(const struct idmap *map, uint64_t key, uint32_t subkey)
{
    return map->slots ? idmap_probe(map, key, subkey)->value : NO_INDEX;
}

/* Makes room for so many keys in all. */
MUST_CHECK strata_error *idmap_reserve(struct idmap *map, size_t count);
/* Adds or replaces. */
MUST_CHECK strata_error *idmap_put(struct idmap *map, uint64_t key, uint32_t subkey,
                                   uint32_t value);
/* Gives the key's value, after storing `fresh` if it had none. Pass the next free index as
 * `fresh`: the key is new when that comes back. */
MUST_CHECK strata_error *idmap_intern(struct idmap *map, uint64_t key, uint32_t subkey,
                                      uint32_t fresh, uint32_t *ret);
/* Gives the value that was removed, or NO_INDEX. */
uint32_t idmap_remove(struct idmap *map, uint64_t key, uint32_t subkey);
void idmap_clear(struct idmap *map);
void idmap_free(struct idmap *map);

/* A key that stands for a run of bytes, such as a stack, so that the run need not be kept for
 * comparing. Two of a billion runs share a key with a chance of one in 10^11. */
struct digest {
    uint64_t key;
    uint32_t subkey;
};

struct digest digest_of(struct bytes run, uint64_t salt);

/* The salt goes in after the bytes: a seeded hash of a long run first rebuilds its secret. */
static inline struct digest digest_salted(struct digest digest, uint64_t salt)
{
    return (struct digest){digest.key + salt * 0x9E3779B97F4A7C15, digest.subkey};
}

#endif
