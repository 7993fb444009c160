#include "symbols/ranges.h"

/* Symbols nest only where assembly code has further entry points, and then not many. */
enum { MAX_NESTED = 8 };

static int by_start(const void *left, const void *right)
{
    const struct range *a = left, *b = right;
    if (a->start != b->start)
        return COMPARE(a->start, b->start);
    if (a->value != b->value)
        return COMPARE(a->value, b->value);
    return COMPARE((uintptr_t)a->data.data, (uintptr_t)b->data.data);
}

void ranges_finish(range_table *table)
{
    size_t in_order = 1;
    while (in_order < table->count &&
           table->items[in_order - 1].start < table->items[in_order].start)
        in_order++;
    if (in_order >= table->count)
        return;
    vec_sort(table, by_start);
    size_t kept = 1;
    for (size_t i = 1; i < table->count; i++) {
        if (table->items[i].start != table->items[kept - 1].start)
            table->items[kept++] = table->items[i];
    }
    table->count = kept;
}

struct range *ranges_find(const range_table *table, uint64_t address)
{
    size_t low = 0, high = table->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (table->items[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    for (size_t back = 1; back <= MIN(low, MAX_NESTED); back++) {
        struct range *range = &table->items[low - back];
        if (address - range->start < range->size)
            return range;
    }
    return NULL;
}
