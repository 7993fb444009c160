/* Recording from the command line: what `record`, `snapshot` and `check -- COMMAND` share. */
#ifndef STRATA_CLI_RECORDING_H
#define STRATA_CLI_RECORDING_H

#include "query/query.h"
#include "record/recorder.h"

/* --process and --socket. */
extern const struct option target_options[];
/* --profile, --providers, --duration and --max-size. */
extern const struct option tracing_options[];
/* --buffer and --quiet. */
extern const struct option session_options[];

/* Must not move. A zeroed plan can be freed. */
struct recording_plan {
    struct recording_request request;
    struct providers providers;
    struct recording recording;
    const char *scratch;        /* a file to remove at the end, or NULL */
    const char *converted_path; /* what the user gets, if that is made from the scratch file */
    bool is_quiet;
};

/* Reads the tracing and session options. `profiles` is for when neither --profile nor
 * --providers is given. */
MUST_CHECK strata_error *plan_tracing(struct recording_plan *plan, const struct query *query,
                                      unsigned profiles);
/* Reads the target options, --output and the program. */
MUST_CHECK strata_error *plan_target(struct recording_plan *plan, const struct query *query);
/* Has the recording go to a temporary file, which plan_free() removes. */
MUST_CHECK strata_error *plan_scratch_file(struct recording_plan *plan, struct query *query);
/* Records, with a status line on standard error. Notes go to the query. */
MUST_CHECK strata_error *plan_record(struct recording_plan *plan, struct query *query);
/* The same, then a summary of the file and the commands to run next. Sets the exit status. */
MUST_CHECK strata_error *plan_record_and_report(struct recording_plan *plan, struct query *query);
void plan_free(struct recording_plan *plan);

#endif
