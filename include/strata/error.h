/* Errors. A function that can fail returns a strata_error, or NULL on success. The caller owns
 * the error and frees it. The library never prints and never exits. */
#ifndef STRATA_ERROR_H
#define STRATA_ERROR_H

#define STRATA_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

typedef struct strata_error strata_error;

enum strata_error_code {
    STRATA_ERROR_USAGE = 1,   /* the request makes no sense */
    STRATA_ERROR_NO_DATA,     /* the file is fine, but does not hold what was asked for */
    STRATA_ERROR_BAD_INPUT,   /* the file is damaged, or is not something strata reads */
    STRATA_ERROR_UNSUPPORTED, /* a known format in a version that strata does not read */
    STRATA_ERROR_LIMIT,       /* the input is past a limit stated in docs/limits.md */
    STRATA_ERROR_SYSTEM,      /* the operating system refused something */
    STRATA_ERROR_NO_MEMORY,
    STRATA_ERROR_CANCELLED,
};

STRATA_API enum strata_error_code strata_error_code(const strata_error *error);
STRATA_API const char *strata_error_message(const strata_error *error);
/* Accepts NULL. */
STRATA_API void strata_error_free(strata_error *error);

#ifdef __cplusplus
}
#endif

#endif
