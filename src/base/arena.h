/* Memory that is freed all at once. A zeroed arena is empty. Allocations never move. Every
 * function gives NULL when memory runs out. */
#ifndef STRATA_BASE_ARENA_H
#define STRATA_BASE_ARENA_H

#include "base/error.h"

struct arena {
    struct arena_block *blocks;
    char *next;
    size_t room;
};

/* Zeroed, and aligned for pointers and 64-bit numbers. */
void *arena_alloc(struct arena *arena, size_t count, size_t size);
#define arena_new(arena, type, count) ((type *)arena_alloc(arena, count, sizeof(type)))
/* A copy with a NUL after it. */
char *arena_copy(struct arena *arena, const void *data, size_t size);
char *arena_strdup(struct arena *arena, const char *text);
char *arena_printf(struct arena *arena, const char *format, ...) PRINTF_LIKE(2);
/* Leaves the arena empty and usable. */
void arena_free(struct arena *arena);

#endif
