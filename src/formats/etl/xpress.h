/* The plain LZ77 ("Xpress") compression of Microsoft's MS-XCA specification. */
#ifndef STRATA_FORMATS_ETL_XPRESS_H
#define STRATA_FORMATS_ETL_XPRESS_H

#include "base/bytes.h"

/* Copying in whole words may write this far past the wanted size. */
enum { XPRESS_SLACK = 64 };

/* Expands the first `size` bytes into `out`, which has room for XPRESS_SLACK more. Gives the
 * number produced, which is less than `size` if the input is cut or damaged. */
size_t xpress_expand(struct bytes input, uint8_t *out, size_t size);

#endif
