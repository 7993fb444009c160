/* The options that narrow a question to a process, threads and a stretch of time. */
#ifndef STRATA_QUERY_SCOPE_OPTIONS_H
#define STRATA_QUERY_SCOPE_OPTIONS_H

#include "query/query.h"

extern const struct option scope_options[];

/* The scope that the options mean in this file. Its strings are the query's. --after, --until and
 * --frames scan the file's events up to their marker, so call this before a scan of your own. */
MUST_CHECK strata_error *query_scope(struct query *query, struct strata_file *file,
                                     struct scope *ret);

#endif
