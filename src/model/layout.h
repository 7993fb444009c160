/* The fields of an event's payload: packed, little-endian, in order.
 *
 * A format with fixed records describes them as constants and points schema.layout at them:
 *
 *     static const struct field fields[] = {{"Size", FIELD_U64}, {"Type", FIELD_TEXT8}};
 *     static const struct layout layout = LAYOUT(fields);
 */
#ifndef STRATA_MODEL_LAYOUT_H
#define STRATA_MODEL_LAYOUT_H

#include "base/error.h"

enum field_type {
    FIELD_I8,
    FIELD_U8,
    FIELD_I16,
    FIELD_U16,
    FIELD_I32,
    FIELD_U32,
    FIELD_I64,
    FIELD_U64,
    FIELD_VARINT, /* LEB128 with the sign in the lowest bit */
    FIELD_VARUINT,
    FIELD_HEX32,   /* flags or a status code */
    FIELD_HEX64,   /* an address or an id */
    FIELD_POINTER, /* as wide as the event's pointer_size */
    FIELD_SIZE,    /* a number of that width; the last of the integers */
    FIELD_F32,
    FIELD_F64,
    FIELD_BOOL8,
    FIELD_BOOL32,
    FIELD_GUID,
    FIELD_FILETIME,
    FIELD_SYSTEMTIME,
    FIELD_DECIMAL, /* .NET's 16-byte number */
    FIELD_IPV4,
    FIELD_PORT, /* big-endian */
    FIELD_SID,
    FIELD_TOKEN_SID,   /* two pointers and a SID, or four zero bytes */
    FIELD_POINTER_GAP, /* four bytes of padding where pointers take eight; never shown */
    /* These six have a `length`, in their own code units. Text without one ends at a NUL. */
    FIELD_TEXT8,
    FIELD_TEXT16,
    FIELD_BINARY,
    FIELD_IPV6,
    FIELD_SOCKET_ADDRESS,
    FIELD_PADDING, /* never shown */
    FIELD_STRUCT,
};

/* Where a length or a count comes from. */
enum extent_kind {
    EXTENT_NONE,
    EXTENT_FIXED,        /* `value` */
    EXTENT_FIELD,        /* the earlier integer field whose index in the layout is `value` */
    EXTENT_PREFIX16,     /* a number just before the items */
    EXTENT_PREFIX32,     /* likewise */
    EXTENT_BYTES16,      /* a 16-bit size in bytes just before the items */
    EXTENT_REST,         /* as many as the payload has left */
    EXTENT_RELATIVE_RUN, /* 16 bits of offset from the field's end, then 16 of size in bytes */
    EXTENT_ABSOLUTE_RUN, /* the same, with the offset from the payload's start */
};

struct extent {
    enum extent_kind kind;
    uint32_t value;
};

struct value_name {
    uint64_t value;
    const char *name;
};

/* Names for the values of an integer field, or for its bits. */
struct value_map {
    const struct value_name *names;
    size_t count;
    bool is_bits;
};

/* NULL if the value has no name of its own. */
static inline const char *value_map_name(const struct value_map *map, uint64_t value)
{
    for (size_t i = 0; i < map->count; i++) {
        if (map->names[i].value == value)
            return map->names[i].name;
    }
    return NULL;
}

struct field {
    const char *name;
    enum field_type type;
    struct extent length;
    struct extent count; /* any kind but EXTENT_NONE makes it an array */
    /* Of a struct: how many of the following fields lie within it, at any depth. A struct whose
     * only member has the name "" stands for that member, so arrays can nest. */
    uint32_t member_count;
    const struct value_map *map; /* or NULL */
};

enum { MAX_LAYOUT_FIELDS = 1024, MAX_LAYOUT_DEPTH = 32 };

struct layout {
    const struct field *fields;
    size_t field_count;
    /* Newer versions of the event add fields at the end, so left-over bytes are no misfit. */
    bool may_grow;
    /* Fields from this index on may be absent, as in older versions. 0 if none may. */
    size_t optional_from;
};

#define LAYOUT(array)                                                                              \
    {                                                                                              \
        .fields = (array), .field_count = COUNT_OF(array)                                          \
    }

#endif
