#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct strata_error {
    enum strata_error_code code;
    char *message;
};

/* Static, so that running out of memory can be reported without any. Never written to. */
static const strata_error no_memory = {STRATA_ERROR_NO_MEMORY, "out of memory"};

strata_error *error_no_memory(void)
{
    return (strata_error *)&no_memory;
}

__attribute__((format(printf, 3, 0))) static strata_error *
compose(enum strata_error_code code, const char *cause, const char *format, va_list arguments)
{
    char *head;
    if (vasprintf(&head, format, arguments) < 0)
        return error_no_memory();
    strata_error *error = malloc(sizeof *error);
    if (error && asprintf(&error->message, "%s%s%s", head, *cause ? ": " : "", cause) < 0) {
        free(error);
        error = NULL;
    }
    free(head);
    if (!error)
        return error_no_memory();
    error->code = code;
    return error;
}

strata_error *error_new(enum strata_error_code code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    strata_error *error = compose(code, "", format, arguments);
    va_end(arguments);
    return error;
}

strata_error *error_from_errno(int number, const char *format, ...)
{
    if (number == ENOMEM)
        return error_no_memory();
    char words[128];
    va_list arguments;
    va_start(arguments, format);
    strata_error *error =
        compose(STRATA_ERROR_SYSTEM, strerror_r(number, words, sizeof words), format, arguments);
    va_end(arguments);
    return error;
}

strata_error *error_prefix(strata_error *error, const char *format, ...)
{
    if (!error || error == &no_memory)
        return error;
    va_list arguments;
    va_start(arguments, format);
    strata_error *longer = compose(error->code, error->message, format, arguments);
    va_end(arguments);
    strata_error_free(error);
    return longer;
}

strata_error *error_first(strata_error *first, strata_error *second)
{
    if (!first)
        return second;
    strata_error_free(second);
    return first;
}

enum strata_error_code strata_error_code(const strata_error *error)
{
    return error->code;
}

const char *strata_error_message(const strata_error *error)
{
    return error->message;
}

void strata_error_free(strata_error *error)
{
    if (!error || error == &no_memory)
        return;
    free(error->message);
    free(error);
}
