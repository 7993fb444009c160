/* Who may talk to the server: a request must name this machine as its host and know the token.
 *
 * The token is the first part of every path. A cookie would also go to the other ports of the
 * host, and so to other users' programs. */
#ifndef STRATA_SERVER_GUARD_H
#define STRATA_SERVER_GUARD_H

#include "base/error.h"

enum { TOKEN_DIGITS = 32 };

struct token {
    char path[1 + TOKEN_DIGITS + 2]; /* "/DIGITS/" */
};

MUST_CHECK strata_error *token_create(struct token *ret);
/* What follows the token in `path`, or NULL if it does not start with it. */
const char *token_strip(const struct token *token, const char *path);

/* Whether a Host header gives this name or address. The port is left aside, since forwarding
 * changes it and a page that rebinds its own name to this machine gains nothing by it. */
bool host_header_names(const char *header, const char *name);
/* Whether it names loopback, or the address at which `socket` was reached. */
bool host_header_is_local(const char *header, int socket);

#endif
