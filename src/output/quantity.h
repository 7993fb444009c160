/* Numbers for people: 1,234, 89.6 MB, 1.80 s, 12.3%. A kB is 1,000 bytes. */
#ifndef STRATA_OUTPUT_QUANTITY_H
#define STRATA_OUTPUT_QUANTITY_H

#include "base/buffer.h"
#include "model/table.h"

void write_quantity(struct buffer *out, double value, enum unit unit);

#endif
