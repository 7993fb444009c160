/* An event's fields as JSON, or as one line for people. */
#ifndef STRATA_OUTPUT_FIELD_WRITER_H
#define STRATA_OUTPUT_FIELD_WRITER_H

#include "runtime/field_values.h"

struct json_style {
    struct buffer scratch; /* the caller frees it */
    bool quotes_huge;      /* integers of 2^63 and more are strings, for readers that would round */
};

/* One value with its contents; index 0 is the whole event. Integers keep all their digits.
 * Addresses are "0x…" strings, and so that JSON can hold them, NaN and the infinities are too. */
void write_fields_json(struct buffer *out, const field_values *values, uint32_t index,
                       struct json_style *style);
/* Such as: id=3 name="Button" Reason=Induced. Long arrays are shortened. */
void write_fields_line(struct buffer *out, const field_values *values);

#endif
