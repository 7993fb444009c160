#include "runtime/code_ranges.h"

struct code_range *code_ranges_open_at(struct code_ranges *ranges, uint32_t process, uint64_t start)
{
    uint32_t index = idmap_get(&ranges->by_start, start, process);
    if (index == NO_INDEX || ranges->list.items[index].until != INT64_MAX)
        return NULL;
    return &ranges->list.items[index];
}

strata_error *code_ranges_add(struct code_ranges *ranges, struct code_range range)
{
    TRY(idmap_put(&ranges->by_start, range.start, range.process, (uint32_t)ranges->list.count));
    return vec_push(&ranges->list, range);
}

static int by_place(const void *left, const void *right)
{
    const struct code_range *a = left, *b = right;
    if (a->process != b->process)
        return COMPARE(a->process, b->process);
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->item, b->item);
}

void code_ranges_sort(struct code_ranges *ranges)
{
    idmap_free(&ranges->by_start);
    vec_sort(&ranges->list, by_place);
    struct code_range *list = ranges->list.items;
    for (size_t i = 0; i < ranges->list.count; i++) {
        bool continues = i && list[i - 1].process == list[i].process;
        list[i].reach = continues ? MAX(list[i - 1].reach, list[i].end) : list[i].end;
    }
}

/* Of two that had not ended: the one loaded last before the moment, else the next to be loaded,
 * since code can run just before its load is logged. Among equals, the one that ends first. */
static bool fits_better(const struct code_range *a, const struct code_range *b, int64_t ticks)
{
    if ((a->from <= ticks) != (b->from <= ticks))
        return a->from <= ticks;
    if (a->from != b->from)
        return (a->from > b->from) == (a->from <= ticks);
    return a->until != b->until ? a->until < b->until : a->item < b->item;
}

/* The ranges that hold the address lie just before this index. */
static size_t upper_bound(const struct code_ranges *ranges, uint32_t process, uint64_t address)
{
    const struct code_range *list = ranges->list.items;
    size_t low = 0, high = ranges->list.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (list[middle].process != process ? list[middle].process < process
                                            : list[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Steps `*index` back to the next range that holds the address; NULL when there is no more. */
static const struct code_range *previous_cover(const struct code_ranges *ranges, uint32_t process,
                                               uint64_t address, size_t *index)
{
    while (*index) {
        const struct code_range *range = &ranges->list.items[--*index];
        if (range->process != process || range->reach <= address)
            break;
        if (range->end > address)
            return range;
    }
    return NULL;
}

const struct code_range *code_ranges_find(const struct code_ranges *ranges, uint32_t process,
                                          uint64_t address, int64_t ticks, bool *varies)
{
    const struct code_range *best = NULL, *range;
    size_t index = upper_bound(ranges, process, address), covering = 0;
    while ((range = previous_cover(ranges, process, address, &index))) {
        *varies |= ++covering > 1 || range->until != INT64_MAX;
        if (range->until >= ticks && (!best || fits_better(range, best, ticks)))
            best = range;
    }
    return best;
}

void code_ranges_narrow(const struct code_ranges *ranges, uint32_t process, uint64_t address,
                        int64_t ticks, struct period *period)
{
    const struct code_range *range;
    size_t index = upper_bound(ranges, process, address);
    while ((range = previous_cover(ranges, process, address, &index))) {
        if (range->until < ticks)
            period->from = MAX(period->from, range->until + 1);
        else if (range->from > ticks)
            period->until = MIN(period->until, range->from - 1);
        else
            *period =
                (struct period){MAX(period->from, range->from), MIN(period->until, range->until)};
    }
}

void code_ranges_free(struct code_ranges *ranges)
{
    vec_free(&ranges->list);
    idmap_free(&ranges->by_start);
}
