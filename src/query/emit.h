/* How a command gives its result: one table, whole or in batches, or one document. The table
 * options are applied here, so that they mean the same everywhere. Tables stay the caller's. */
#ifndef STRATA_QUERY_EMIT_H
#define STRATA_QUERY_EMIT_H

#include "query/query.h"

/* Whether the result is for people to read, as opposed to TSV, CSV, JSON or another command. */
bool query_is_text(const struct query *query);

/* Optional, before the rows: see table_write_summary(). With no columns it is a line of text. */
MUST_CHECK strata_error *emit_summary(struct query *query, const char *key, const char *title,
                                      const struct table *table);
/* May reorder the table. */
MUST_CHECK strata_error *emit_table(struct query *query, struct table *table);
/* The next batch of a long table, which is cleared. Call it at least once, even with no rows.
 * `*wants_more` turns false when further rows would not be shown. */
MUST_CHECK strata_error *emit_rows(struct query *query, struct table *batch, bool *wants_more);
/* Where to write a result that is no table. Call it once the inputs have been read. */
MUST_CHECK strata_error *emit_document(struct query *query, const char *media_type,
                                       struct buffer **ret);

/* What --sort and --reverse ask for, for a command that orders rows itself. `*column` is left as
 * it is without --sort; the direction is then that column's natural one, or its reverse. */
MUST_CHECK strata_error *query_sort_order(const struct query *query, const struct table *table,
                                          uint32_t *column, bool *is_descending);

/* For query_run(). */
MUST_CHECK strata_error *emit_prepare(struct query *query);
MUST_CHECK strata_error *emit_finish(struct query *query);

#endif
