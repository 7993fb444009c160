/* What the statically linked program has in place of two things that cannot be linked so. The
 * linker is pointed at these in cmake/parts/static.cmake. */
#include <stddef.h>

int without_tls(void);
void *__wrap_dlopen(const char *path, int flags);
const char *__wrap_dlerror(void);

/* For all of GnuTLS. The server speaks no TLS, but libmicrohttpd sets it up and tears it down. */
int without_tls(void)
{
    return 0;
}

/* A library of the host would bring a second C library with it, of some other version. */
void *__wrap_dlopen(const char *path, int flags)
{
    (void)path;
    (void)flags;
    return NULL;
}

const char *__wrap_dlerror(void)
{
    return "the program from the tarball cannot load it; the one from the .deb or from source can";
}
