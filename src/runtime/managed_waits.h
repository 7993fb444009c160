/* The .NET library's methods in which a thread waits rather than runs. */
#ifndef STRATA_RUNTIME_MANAGED_WAITS_H
#define STRATA_RUNTIME_MANAGED_WAITS_H

#include <stdbool.h>

/* For the innermost frame of a thread that was outside managed code: module!Type.Method(args). */
bool is_managed_wait(const char *frame_name);
/* The helper in which running code stops so that the sampler can look at it. */
bool is_suspension_poll(const char *frame_name);

#endif
