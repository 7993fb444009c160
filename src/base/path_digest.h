/* A digest of a path, such as a stack, that grows by one step at a time.
 *
 * Finding a path's node in a trie takes a chain of loads, each of which waits for the one before.
 * Its digest takes no loads, so a reader can look paths up many at a time, or only when it must. */
#ifndef STRATA_BASE_PATH_DIGEST_H
#define STRATA_BASE_PATH_DIGEST_H

#include "base/prefetch.h"

static inline struct digest digest_step(struct digest path, uint64_t step)
{
    step = (step + 1) * 0xD6E8FEB86659FD93;
    __uint128_t product = (__uint128_t)(path.key ^ step) * 0x9E3779B97F4A7C15;
    uint64_t mixed = (path.key + path.subkey) * 0xBF58476D1CE4E5B9 + step;
    return (struct digest){(uint64_t)(product >> 64) ^ (uint64_t)product, (uint32_t)(mixed >> 32)};
}

#endif
