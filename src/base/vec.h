/* Growable arrays. A zeroed VEC is empty. Growth moves the items, so hold indexes, not pointers.
 * The macros evaluate `vec` and counts more than once. */
#ifndef STRATA_BASE_VEC_H
#define STRATA_BASE_VEC_H

#include <stdlib.h>
#include <string.h>

#include "base/error.h"

#define VEC(type)                                                                                  \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }

typedef VEC(uint32_t) vec_u32;
typedef VEC(uint64_t) vec_u64;
typedef VEC(int64_t) vec_i64;

/* For the macros below. `items` is the address of the vector's pointer. */
bool vec_grow(void *items, size_t *capacity, size_t count, size_t extra, size_t item_size);
bool vec_grow_filled(void *items, size_t *capacity, size_t *count, size_t wanted, size_t item_size,
                     int byte);

#define vec_has_room(vec, extra)                                                                   \
    (((vec)->items && (vec)->capacity - (vec)->count >= (size_t)(extra)) ||                        \
     vec_grow(&(vec)->items, &(vec)->capacity, (vec)->count, (extra), sizeof *(vec)->items))

/* These give a strata_error *. */
#define vec_reserve(vec, extra) (vec_has_room(vec, extra) ? NULL : error_no_memory())
#define vec_push(vec, ...)                                                                         \
    (vec_has_room(vec, 1)                                                                          \
         ? ((vec)->items[(vec)->count] = (__VA_ARGS__), (vec)->count++, (strata_error *)NULL)      \
         : error_no_memory())
#define vec_append(vec, source, extra)                                                             \
    (vec_has_room(vec, extra)                                                                      \
         ? (copy_bytes((vec)->items + (vec)->count, (source), (extra) * sizeof *(vec)->items),     \
            (vec)->count += (extra), (strata_error *)NULL)                                         \
         : error_no_memory())
/* Lengthens to at least `wanted` items. New ones are filled with `byte`: 0xFF gives NO_INDEX. */
#define vec_extend(vec, wanted, byte)                                                              \
    ((vec)->count >= (size_t)(wanted) ||                                                           \
             vec_grow_filled(&(vec)->items, &(vec)->capacity, &(vec)->count, (wanted),             \
                             sizeof *(vec)->items, (byte))                                         \
         ? NULL                                                                                    \
         : error_no_memory())

#define vec_last(vec) ((vec)->items[(vec)->count - 1])
#define vec_sort(vec, compare)                                                                     \
    ((vec)->count > 1 ? qsort((vec)->items, (vec)->count, sizeof *(vec)->items, compare) : (void)0)
#define vec_free(vec) (free((vec)->items), (vec)->items = NULL, (vec)->count = (vec)->capacity = 0)

/* For sort functions: -1, 0 or 1. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

/* memcpy that accepts NULL when there is nothing to copy. */
static inline void copy_bytes(void *to, const void *from, size_t size)
{
    if (size)
        memcpy(to, from, size);
}

#endif
