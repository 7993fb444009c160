/* cmocka, with what it needs included first, and checks for strata's errors. */
#ifndef STRATA_TESTS_UNIT_H
#define STRATA_TESTS_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/error.h"

#define TEST(name) static void name(void **state __attribute__((unused)))

#define assert_ok(call)                                                                            \
    do {                                                                                           \
        strata_error *unexpected = (call);                                                         \
        if (unexpected)                                                                            \
            fail_msg("%s", strata_error_message(unexpected));                                      \
    } while (0)

#define assert_fails(call, code)                                                                   \
    do {                                                                                           \
        strata_error *expected = (call);                                                           \
        assert_true(error_is(expected, code));                                                     \
        strata_error_free(expected);                                                               \
    } while (0)

/* SplitMix64, for seeded property tests. */
static inline uint64_t next_random(uint64_t *seed)
{
    uint64_t value = *seed += 0x9E3779B97F4A7C15;
    value = (value ^ value >> 30) * 0xBF58476D1CE4E5B9;
    value = (value ^ value >> 27) * 0x94D049BB133111EB;
    return value ^ value >> 31;
}

#endif
