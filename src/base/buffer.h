/* Text or bytes being built, in memory or on their way out.
 *
 * A zeroed buffer grows without bound. One with a `drain` hands its contents on whenever it is
 * full. Writes do not report failure: the first error sticks, later writes are dropped, and
 * buffer_status() or buffer_flush() gives it. */
#ifndef STRATA_BASE_BUFFER_H
#define STRATA_BASE_BUFFER_H

#include "base/bytes.h"
#include "base/error.h"

struct buffer {
    char *data;
    size_t size, capacity;
    strata_error *(*drain)(void *context, struct bytes contents);
    void *context;
    strata_error *error;
};

/* Makes room for `size` more bytes and a NUL. */
bool buffer_make_room(struct buffer *buffer, size_t size);

/* Room for `size` bytes, or NULL after an error. Add what was written to `buffer->size`. */
static inline char *buffer_room(struct buffer *buffer, size_t size)
{
    if (buffer->capacity - buffer->size <= size && !buffer_make_room(buffer, size))
        return NULL;
    return buffer->data + buffer->size;
}

static inline void buffer_write(struct buffer *buffer, const void *data, size_t size)
{
    char *room = buffer_room(buffer, size);
    if (room && size) {
        memcpy(room, data, size);
        buffer->size += size;
    }
}

static inline void buffer_bytes(struct buffer *buffer, struct bytes run)
{
    buffer_write(buffer, run.data, run.size);
}

static inline void buffer_text(struct buffer *buffer, const char *text)
{
    buffer_write(buffer, text, strlen(text));
}

static inline void buffer_char(struct buffer *buffer, char letter)
{
    buffer_write(buffer, &letter, 1);
}

static inline struct bytes buffer_contents(const struct buffer *buffer)
{
    return bytes_at(buffer->data ? buffer->data : "", buffer->size);
}

static inline void buffer_clear(struct buffer *buffer)
{
    buffer->size = 0;
}

void buffer_repeat(struct buffer *buffer, char letter, size_t count);
void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2);
void buffer_u64(struct buffer *buffer, uint64_t value);
void buffer_i64(struct buffer *buffer, int64_t value);
/* Rounded to `decimals` places (at most 9), without trailing zeros, whatever the locale. */
void buffer_decimal(struct buffer *buffer, double value, unsigned decimals);
/* The contents with a NUL after them; valid until the next write. */
const char *buffer_string(struct buffer *buffer);
/* A copy of the first error, if any. */
MUST_CHECK strata_error *buffer_status(const struct buffer *buffer);
MUST_CHECK strata_error *buffer_flush(struct buffer *buffer);
void buffer_free(struct buffer *buffer);

#endif
