/* Running any command whose result is a table, such as top, gc, sql or check. */
#ifndef STRATA_TABLE_H
#define STRATA_TABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "strata/error.h"

#ifdef __cplusplus
extern "C" {
#endif

/* All that is got from a table is good until it is freed. */
typedef struct strata_table strata_table;

/* `words` are a command line without "strata", and end with NULL: {"gc", "app.nettrace", NULL}.
 * The table has every row, in base units, as with --format json. `*ret` is NULL on failure. */
STRATA_API strata_error *strata_run(const char *const *words, strata_table **ret);
/* Accepts NULL. */
STRATA_API void strata_table_free(strata_table *table);

/* What the program would exit with: 0, or from `check` 1 or 4. */
STRATA_API int strata_table_status(const strata_table *table);

STRATA_API size_t strata_table_row_count(const strata_table *table);
STRATA_API size_t strata_table_column_count(const strata_table *table);
/* NULL for an index past the last. */
STRATA_API const char *strata_table_column_name(const strata_table *table, size_t index);
/* "ms", "bytes" and the like; "" for none; NULL if there is no such column. */
STRATA_API const char *strata_table_unit(const strata_table *table, const char *column);

/* These give false, and leave `*ret` as it is, if there is no such cell, or it is null, or no
 * number that the type can hold. */
STRATA_API bool strata_table_int64(const strata_table *table, size_t row, const char *column,
                                   int64_t *ret);
STRATA_API bool strata_table_double(const strata_table *table, size_t row, const char *column,
                                    double *ret);
/* Any cell as text; NULL if there is no such cell, or it is null, or memory runs out. */
STRATA_API const char *strata_table_text(strata_table *table, size_t row, const char *column);

/* Notes on the data's quality. Kinds are as in JSON output. NULL for an index past the last. */
STRATA_API size_t strata_table_note_count(const strata_table *table);
STRATA_API const char *strata_table_note_kind(const strata_table *table, size_t index);
STRATA_API const char *strata_table_note(const strata_table *table, size_t index);

#ifdef __cplusplus
}
#endif

#endif
