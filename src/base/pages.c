#include "base/pages.h"

#include <stdlib.h>
#include <sys/mman.h>

enum { HUGE_PAGE_SIZE = 2 << 20 };

void *pages_alloc(size_t count, size_t size)
{
    size_t total;
    if (__builtin_mul_overflow(count, size, &total))
        return NULL;
    if (total < HUGE_PAGE_SIZE)
        return malloc(total ? total : 1);
    void *memory;
    if (posix_memalign(&memory, HUGE_PAGE_SIZE, total))
        return NULL;
    madvise(memory, total, MADV_HUGEPAGE);
    return memory;
}
