/* The host program may have a locale that writes 1,5 for 1.5, or whose file names are not UTF-8.
 * While the library reads options or writes numbers, its thread has the command line's locale. */
#ifndef STRATA_API_OWN_LOCALE_H
#define STRATA_API_OWN_LOCALE_H

#include <locale.h>

/* Gives the host's, for leave_own_locale(). */
static inline locale_t enter_own_locale(void)
{
    locale_t own = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    own = own ? own : newlocale(LC_ALL_MASK, "C", (locale_t)0);
    return own ? uselocale(own) : (locale_t)0;
}

static inline void leave_own_locale(locale_t hosts)
{
    if (hosts)
        freelocale(uselocale(hosts));
}

#endif
