/* Writes a profile in other tools' formats. Errors in writing stick in the buffer. */
#ifndef STRATA_OUTPUT_EXPORT_H
#define STRATA_OUTPUT_EXPORT_H

#include "model/profile.h"

struct export_request {
    const struct profile *profile;
    const char *title;
    /* Written into the file where it has a place for them. A writer may add to them. */
    struct notes *notes;
    const struct work *work;
};

typedef strata_error *export_writer(const struct export_request *request, struct buffer *out);

/* Threads are merged, and lines sorted. Time is in whole microseconds. */
MUST_CHECK strata_error *write_folded(const struct export_request *request, struct buffer *out);
/* These two show a timeline if the profile is timed and its metric is time. */
MUST_CHECK strata_error *write_speedscope(const struct export_request *request, struct buffer *out);
MUST_CHECK strata_error *write_chrome_trace(const struct export_request *request,
                                            struct buffer *out);
/* Compressed, as the format asks. */
MUST_CHECK strata_error *write_pprof(const struct export_request *request, struct buffer *out);

#endif
