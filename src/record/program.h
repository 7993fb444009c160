/* The life of a launched program around its recording: which of its processes to record, and how
 * it ends. */
#ifndef STRATA_RECORD_PROGRAM_H
#define STRATA_RECORD_PROGRAM_H

#include "base/strset.h"
#include "record/channel.h"
#include "record/recorder.h"

/* Must not move while its channel is open. */
struct program {
    struct channel *channel;
    const struct recording_request *request;
    struct strset passed_over; /* the names of the .NET processes that were not recorded */
    size_t others;             /* how many of those were not the SDK's */
    const char *first_other;
};

/* Launches it and waits for the runtime to record, which is left suspended: the first one with the
 * name that was asked for, or else the first that is not just the SDK getting it under way. */
MUST_CHECK strata_error *program_start(struct program *program);
/* Waits for it to end. Unless `may_run_on`, or if a signal comes, it is told to, then made to. */
MUST_CHECK strata_error *program_finish(struct program *program, bool may_run_on,
                                        struct notes *notes, int *ret_exit_status);

#endif
