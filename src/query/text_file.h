/* Small text inputs, such as rules and manifests, saved in any of the ways that traces may be. */
#ifndef STRATA_QUERY_TEXT_FILE_H
#define STRATA_QUERY_TEXT_FILE_H

#include "query/query.h"

enum { LARGEST_TEXT_FILE = 64 << 20 };

/* UTF-8 without a byte-order mark, and with a NUL after it. It lives as long as the query. */
MUST_CHECK strata_error *query_text_file(struct query *query, const char *path, struct bytes *ret);

#endif
