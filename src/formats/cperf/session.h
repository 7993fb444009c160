/* The files around a cperf trace: Session.cps, which names the others, and proc.log. */
#ifndef STRATA_FORMATS_CPERF_SESSION_H
#define STRATA_FORMATS_CPERF_SESSION_H

#include "formats/cperf/log.h"

bool cperf_is_session(struct bytes text);
/* Finds the trace and what belongs with it, whether the user named the folder, the session file
 * or the trace. Sets the log's `blob`, `text`, `session` and `process_name`. */
MUST_CHECK strata_error *cperf_open_session(struct cperf_log *log);
/* The trace's start in Unix seconds; NAN if it cannot be read. Without a time zone it is read as
 * UTC. */
double cperf_start_seconds(const struct cperf_log *log, bool *has_zone);
/* Adds the series of proc.log. */
MUST_CHECK strata_error *cperf_plot_system(const struct cperf_log *log, struct timeline *timeline);

#endif
