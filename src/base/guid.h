/* GUIDs, kept in the byte order that Windows stores. */
#ifndef STRATA_BASE_GUID_H
#define STRATA_BASE_GUID_H

#include "base/bytes.h"

struct guid {
    uint8_t bytes[16];
};

/* An initialiser from the five printed groups: GUID(0xe13c0d23, 0xccbc, 0x4e12, 0x931b, 0xd9cc…) */
#define GUID_BYTE(value, index) (uint8_t)((uint64_t)(value) >> 8 * (index))
#define GUID(a, b, c, d, e)                                                                        \
    {                                                                                              \
        {                                                                                          \
            GUID_BYTE(a, 0), GUID_BYTE(a, 1), GUID_BYTE(a, 2), GUID_BYTE(a, 3), GUID_BYTE(b, 0),   \
                GUID_BYTE(b, 1), GUID_BYTE(c, 0), GUID_BYTE(c, 1), GUID_BYTE(d, 1),                \
                GUID_BYTE(d, 0), GUID_BYTE(e, 5), GUID_BYTE(e, 4), GUID_BYTE(e, 3),                \
                GUID_BYTE(e, 2), GUID_BYTE(e, 1), GUID_BYTE(e, 0)                                  \
        }                                                                                          \
    }

enum { GUID_TEXT_SIZE = 37 };

static inline bool guid_equal(const struct guid *a, const struct guid *b)
{
    return memcmp(a, b, sizeof *a) == 0;
}

static inline bool guid_is_zero(const struct guid *guid)
{
    return !(load_u64(guid->bytes) | load_u64(guid->bytes + 8));
}

/* Lower case, with dashes. Returns `text`. */
char *guid_format(const struct guid *guid, char text[GUID_TEXT_SIZE]);
/* 32 hex digits in printed order; dashes and braces are ignored. */
bool guid_parse(struct bytes text, struct guid *ret);

#endif
