#include "base/arena.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/vec.h"

enum { BLOCK_SIZE = 64 << 10, ALIGNMENT = 8 };

struct arena_block {
    struct arena_block *previous;
    uint64_t data[];
};

static char *add_block(struct arena *arena, size_t size)
{
    struct arena_block *block = calloc(1, sizeof *block + size);
    if (!block)
        return NULL;
    block->previous = arena->blocks;
    arena->blocks = block;
    return (char *)block->data;
}

void *arena_alloc(struct arena *arena, size_t count, size_t size)
{
    size_t total;
    if (__builtin_mul_overflow(count, size, &total) || total > PTRDIFF_MAX / 2)
        return NULL;
    total = (total + ALIGNMENT - 1) & ~(size_t)(ALIGNMENT - 1);
    if (total > BLOCK_SIZE / 4)
        return add_block(arena, total);
    if (!arena->next || total > arena->room) {
        arena->next = add_block(arena, BLOCK_SIZE);
        arena->room = BLOCK_SIZE;
        if (!arena->next)
            return NULL;
    }
    char *result = arena->next;
    arena->next += total;
    arena->room -= total;
    return result;
}

char *arena_copy(struct arena *arena, const void *data, size_t size)
{
    char *copy = arena_alloc(arena, size + 1, 1);
    if (copy)
        copy_bytes(copy, data, size);
    return copy;
}

char *arena_strdup(struct arena *arena, const char *text)
{
    return arena_copy(arena, text, strlen(text));
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int size = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (size < 0)
        return NULL;
    char *copy = arena_copy(arena, text, (size_t)size);
    free(text);
    return copy;
}

void arena_free(struct arena *arena)
{
    while (arena->blocks) {
        struct arena_block *block = arena->blocks;
        arena->blocks = block->previous;
        free(block);
    }
    *arena = (struct arena){0};
}
