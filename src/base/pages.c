#include "base/pages.h"

#include <stdlib.h>
#include <sys/mman.h>

/* A huge page is filled eight times as fast as small ones, but an array wastes half of its last. */
enum { HUGE_PAGE_SIZE = 2 << 20, LEAST_HUGE = 2 * HUGE_PAGE_SIZE };

void *pages_alloc(size_t count, size_t size)
{
    size_t total;
    if (__builtin_mul_overflow(count, size, &total))
        return NULL;
    if (total < LEAST_HUGE)
        return malloc(total ? total : 1);
    void *memory;
    if (posix_memalign(&memory, HUGE_PAGE_SIZE, total))
        return NULL;
    madvise(memory, total, MADV_HUGEPAGE);
    return memory;
}
