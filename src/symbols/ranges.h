/* Stretches of addresses, each with some bytes of its file: a name, or a block of lines. */
#ifndef STRATA_SYMBOLS_RANGES_H
#define STRATA_SYMBOLS_RANGES_H

#include "base/bytes.h"
#include "base/vec.h"

struct range {
    uint64_t start;
    uint32_t size;
    uint32_t value; /* the owner's; of ranges with one start, the lowest value is kept */
    struct bytes data;
};

typedef VEC(struct range) range_table;

/* Sorts, and keeps one range for each start: by value, then the first in the file. */
void ranges_finish(range_table *table);
/* The innermost range that holds the address, or NULL. */
struct range *ranges_find(const range_table *table, uint64_t address);

#endif
