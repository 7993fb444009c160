/* What --thread means for a file's events. */
#ifndef STRATA_QUERY_EVENT_THREADS_H
#define STRATA_QUERY_EVENT_THREADS_H

#include "query/event_reader.h"

/* Fails if one of the scope's threads has no event at any time, as a misspelt name would otherwise
 * count as 0. Names that only a log's profile knows are replaced by their ids. */
MUST_CHECK strata_error *settle_threads(struct event_reader *reader);

/* query_scope() for records that have only a thread's id: the threads are settled likewise, and
 * every name is replaced by its ids. */
MUST_CHECK strata_error *query_scope_by_ids(struct query *query, struct strata_file *file,
                                            struct scope *ret);

#endif
