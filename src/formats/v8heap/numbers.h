/* Reads a snapshot's arrays of numbers: pieces are parsed on all threads and handed on in order. */
#ifndef STRATA_FORMATS_V8HEAP_NUMBERS_H
#define STRATA_FORMATS_V8HEAP_NUMBERS_H

#include "formats/v8heap/outline.h"

struct record_sink {
    /* `count` whole records, one after the other. */
    strata_error *(*take)(void *context, const uint64_t *numbers, size_t count);
    void *context;
    const char *stage; /* for progress */
};

/* Stops at the first thing that is not a whole number, and then sets `*damage_offset`. */
MUST_CHECK strata_error *v8_read_records(const struct v8_outline *outline,
                                         const struct v8_records *records, struct record_sink sink,
                                         const struct work *work, size_t *damage_offset);

#endif
