/* The bytes that introduce each item of a FastSerialization stream. */
#ifndef STRATA_FORMATS_GCDUMP_TAGS_H
#define STRATA_FORMATS_GCDUMP_TAGS_H

enum tag {
    TAG_NULL = 1,
    TAG_EARLIER_OBJECT,
    TAG_FORWARD_REFERENCE,
    TAG_OBJECT,
    TAG_PRIVATE_OBJECT,
    TAG_END,
    TAG_FORWARD_DEFINITION,
    TAG_BYTE,
    TAG_I16,
    TAG_I32,
    TAG_I64,
    TAG_REGION,
    TAG_STRING,
    TAG_BLOB,
};

#endif
