/* A borrowed run of bytes, and little-endian loads from memory whose bounds are already checked. */
#ifndef STRATA_BASE_BYTES_H
#define STRATA_BASE_BYTES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "strata needs a little-endian machine");

struct bytes {
    const uint8_t *data;
    size_t size;
};

/* For "%.*s". */
#define BYTES_ARGS(run) (int)(run).size, (run).size ? (const char *)(run).data : ""

static inline struct bytes bytes_at(const void *data, size_t size)
{
    return (struct bytes){data, size};
}

static inline struct bytes bytes_of(const char *text)
{
    return bytes_at(text, strlen(text));
}

static inline bool bytes_equal(struct bytes a, struct bytes b)
{
    return a.size == b.size && (!a.size || memcmp(a.data, b.data, a.size) == 0);
}

static inline bool bytes_are(struct bytes run, const char *text)
{
    return bytes_equal(run, bytes_of(text));
}

static inline bool bytes_start_with(struct bytes run, const char *prefix)
{
    size_t size = strlen(prefix);
    return run.size >= size && bytes_are(bytes_at(run.data, size), prefix);
}

static inline uint16_t load_u16(const void *at)
{
    uint16_t value;
    memcpy(&value, at, sizeof value);
    return value;
}

static inline uint32_t load_u32(const void *at)
{
    uint32_t value;
    memcpy(&value, at, sizeof value);
    return value;
}

static inline uint64_t load_u64(const void *at)
{
    uint64_t value;
    memcpy(&value, at, sizeof value);
    return value;
}

static inline uint64_t load_pointer(const void *at, unsigned pointer_size)
{
    return pointer_size == 4 ? load_u32(at) : load_u64(at);
}

#endif
