/* The bounds-checked reader that all input goes through.
 *
 * A read that does not fit gives zero or an empty run, leaves the position where it is and sets
 * `failed`. Later reads fail too. So read a whole record, then check `failed` once, before
 * acting on any value; cursor_offset() then names the place. */
#ifndef STRATA_BASE_CURSOR_H
#define STRATA_BASE_CURSOR_H

#include "base/bytes.h"
#include "base/guid.h"

struct cursor {
    const uint8_t *start, *at, *end;
    bool failed;
};

static inline struct cursor cursor_over(struct bytes run)
{
    const uint8_t *data = run.data ? run.data : (const uint8_t *)"";
    return (struct cursor){data, data, data + run.size, false};
}

static inline size_t cursor_offset(const struct cursor *cursor)
{
    return (size_t)(cursor->at - cursor->start);
}

static inline size_t cursor_left(const struct cursor *cursor)
{
    return (size_t)(cursor->end - cursor->at);
}

static inline void cursor_fail(struct cursor *cursor)
{
    cursor->failed = true;
    cursor->end = cursor->at;
}

/* Moves past `size` bytes; false if they are not there. */
static inline bool cursor_skip(struct cursor *cursor, uint64_t size)
{
    if (__builtin_expect(size > cursor_left(cursor), 0)) {
        cursor_fail(cursor);
        return false;
    }
    cursor->at += size;
    return true;
}

/* To an offset from the start, forwards or backwards. */
static inline void cursor_seek(struct cursor *cursor, uint64_t offset)
{
    if (cursor->failed || offset > (size_t)(cursor->end - cursor->start))
        cursor_fail(cursor);
    else
        cursor->at = cursor->start + offset;
}

/* To the next offset that is a multiple of `boundary`, or to the end if that comes first. */
static inline void cursor_align(struct cursor *cursor, size_t boundary)
{
    size_t padding = (boundary - cursor_offset(cursor) % boundary) % boundary;
    cursor->at += padding < cursor_left(cursor) ? padding : cursor_left(cursor);
}

static inline struct bytes cursor_bytes(struct cursor *cursor, uint64_t size)
{
    const uint8_t *at = cursor->at;
    return bytes_at(at, cursor_skip(cursor, size) ? size : 0);
}

static inline struct bytes cursor_rest(struct cursor *cursor)
{
    return cursor_bytes(cursor, cursor_left(cursor));
}

/* A cursor over the next `size` bytes, whose offsets count from the same start. */
static inline struct cursor cursor_split(struct cursor *cursor, uint64_t size)
{
    struct bytes run = cursor_bytes(cursor, size);
    return (struct cursor){cursor->start, run.data, run.data + run.size, cursor->failed};
}

static inline uint8_t cursor_u8(struct cursor *cursor)
{
    return cursor_skip(cursor, 1) ? cursor->at[-1] : 0;
}

static inline uint16_t cursor_u16(struct cursor *cursor)
{
    return cursor_skip(cursor, 2) ? load_u16(cursor->at - 2) : 0;
}

static inline uint32_t cursor_u32(struct cursor *cursor)
{
    return cursor_skip(cursor, 4) ? load_u32(cursor->at - 4) : 0;
}

static inline uint64_t cursor_u64(struct cursor *cursor)
{
    return cursor_skip(cursor, 8) ? load_u64(cursor->at - 8) : 0;
}

static inline uint64_t cursor_pointer(struct cursor *cursor, unsigned pointer_size)
{
    return pointer_size == 4 ? cursor_u32(cursor) : cursor_u64(cursor);
}

static inline float cursor_f32(struct cursor *cursor)
{
    uint32_t bits = cursor_u32(cursor);
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline double cursor_f64(struct cursor *cursor)
{
    uint64_t bits = cursor_u64(cursor);
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline struct guid cursor_guid(struct cursor *cursor)
{
    struct guid guid = {{0}};
    if (cursor_skip(cursor, sizeof guid))
        memcpy(&guid, cursor->at - sizeof guid, sizeof guid);
    return guid;
}

/* LEB128: 7 bits a byte, least significant first, at most 10 bytes. */
static inline uint64_t cursor_varint(struct cursor *cursor)
{
    uint64_t value = 0;
    const uint8_t *at = cursor->at;
    for (unsigned shift = 0; shift < 64 && at < cursor->end; shift += 7) {
        uint8_t byte = *at++;
        value |= (uint64_t)(byte & 0x7F) << shift;
        if (byte < 0x80) {
            cursor->at = at;
            return value;
        }
    }
    cursor_fail(cursor);
    return 0;
}

/* NUL-terminated 8-bit or UTF-16 text, without its terminator. */
struct bytes cursor_cstring(struct cursor *cursor);
struct bytes cursor_utf16z(struct cursor *cursor);

#endif
