#include "formats/etl/xpress.h"

#include "base/cursor.h"
#include "base/vec.h"

/* Lengths from 10 up go on in a half byte, shared by two matches, and then in whole numbers. */
static inline size_t read_long_length(struct cursor *in, int *spare_nibble)
{
    size_t length;
    if (*spare_nibble < 0) {
        uint8_t pair = cursor_u8(in);
        length = pair & 15;
        *spare_nibble = pair >> 4;
    } else {
        length = (size_t)*spare_nibble;
        *spare_nibble = -1;
    }
    if (length < 15)
        return 10 + length;
    if ((length = cursor_u8(in)) < 255)
        return 25 + length;
    length = cursor_u16(in);
    return 3 + (length ? length : cursor_u32(in));
}

static inline void copy_match(uint8_t *to, size_t distance, size_t length)
{
    const uint8_t *from = to - distance, *end = to + length;
    if (distance >= 16) {
        do {
            memcpy(to, from, 16);
            memcpy(to + 16, from + 16, 16);
            to += 32;
            from += 32;
        } while (to < end);
    } else if (distance >= 8) {
        for (; to < end; to += 8, from += 8)
            memcpy(to, from, 8);
    } else {
        while (to < end)
            *to++ = *from++;
    }
}

size_t xpress_expand(struct bytes input, uint8_t *out, size_t size)
{
    const uint64_t no_flags = (uint64_t)1 << 63;
    struct cursor in = cursor_over(input);
    size_t done = 0;
    int spare_nibble = -1;
    /* The flags that are left, top bit first, then a 1 that marks their end. */
    uint64_t flags = no_flags;
    while (done < size) {
        if (flags == no_flags)
            flags = (uint64_t)cursor_u32(&in) << 32 | (uint64_t)1 << 31;
        size_t literals = (size_t)__builtin_clzll(flags);
        flags <<= literals;
        if (cursor_left(&in) >= 32) {
            memcpy(out + done, in.at, 32);
        } else {
            literals = MIN(literals, cursor_left(&in));
            copy_bytes(out + done, in.at, literals);
        }
        in.at += literals;
        done += literals;
        if (done >= size || !cursor_left(&in))
            break;
        if (flags == no_flags)
            continue;
        flags <<= 1;

        size_t word = cursor_u16(&in), distance = (word >> 3) + 1;
        size_t length = (word & 7) < 7 ? (word & 7) + 3 : read_long_length(&in, &spare_nibble);
        if (in.failed || distance > done)
            break;
        length = MIN(length, size - done);
        copy_match(out + done, distance, length);
        done += length;
    }
    return MIN(done, size);
}
