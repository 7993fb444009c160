/* Making and passing on errors. Messages are lower-case phrases that name the place and the
 * cause, and what to do next where that is known. */
#ifndef STRATA_BASE_ERROR_H
#define STRATA_BASE_ERROR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "strata/error.h"

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#define MUST_CHECK __attribute__((warn_unused_result))
#define NEVER_NULL __attribute__((returns_nonnull))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* The 32-bit index that refers to nothing. */
#define NO_INDEX UINT32_MAX

/* Returns from the calling function if `call` fails. A function that owns resources keeps its
 * TRYs in a helper, or in an arena's lifetime, and frees in one place. */
#define TRY(call)                                                                                  \
    do {                                                                                           \
        strata_error *try_error = (call);                                                          \
        if (try_error)                                                                             \
            return try_error;                                                                      \
    } while (0)

NEVER_NULL strata_error *error_new(enum strata_error_code code, const char *format, ...)
    PRINTF_LIKE(2);
NEVER_NULL strata_error *error_no_memory(void);
/* The formatted text, a colon, and the system's words for `number`. */
NEVER_NULL strata_error *error_from_errno(int number, const char *format, ...) PRINTF_LIKE(2);
/* Puts the formatted text and a colon before the message. Consumes `error`; NULL stays NULL. */
strata_error *error_prefix(strata_error *error, const char *format, ...) PRINTF_LIKE(2);
/* Keeps the earlier of two errors, either of which may be NULL, and frees the other. */
strata_error *error_first(strata_error *first, strata_error *second);

#define error_usage(...) error_new(STRATA_ERROR_USAGE, __VA_ARGS__)
#define error_no_data(...) error_new(STRATA_ERROR_NO_DATA, __VA_ARGS__)
#define error_bad_input(...) error_new(STRATA_ERROR_BAD_INPUT, __VA_ARGS__)
#define error_unsupported(...) error_new(STRATA_ERROR_UNSUPPORTED, __VA_ARGS__)
#define error_limit(...) error_new(STRATA_ERROR_LIMIT, __VA_ARGS__)

/* For the result of an allocation: TRY(allocated(pointer)). */
static inline strata_error *allocated(const void *pointer)
{
    return pointer ? NULL : error_no_memory();
}

static inline bool error_is(const strata_error *error, enum strata_error_code code)
{
    return error && strata_error_code(error) == code;
}

#endif
