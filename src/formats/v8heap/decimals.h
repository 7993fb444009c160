/* Converts decimal numbers between commas, which is what most of a snapshot is. */
#ifndef STRATA_FORMATS_V8HEAP_DECIMALS_H
#define STRATA_FORMATS_V8HEAP_DECIMALS_H

#include "base/bytes.h"

/* The room that parse_decimals() needs for a text of that size, in numbers. */
#define DECIMALS_ROOM(size) ((size) / 2 + 32)

/* Parses the numbers from `at` to the first that starts after `limit`, or to `end`. Before `at`
 * come eight readable bytes, of which the last is a comma or a bracket. Stores the numbers at
 * `*next` and advances it. Gives the place of something that is not a whole number, or NULL. */
const uint8_t *parse_decimals(const uint8_t *at, const uint8_t *limit, const uint8_t *end,
                              uint64_t **next);

#endif
