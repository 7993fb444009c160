/* The event providers that strata knows by GUID. */
#ifndef STRATA_MODEL_PROVIDERS_H
#define STRATA_MODEL_PROVIDERS_H

#include "model/event.h"

extern const struct guid CLR_PROVIDER, CLR_RUNDOWN_PROVIDER, CLR_PRIVATE_PROVIDER,
    SAMPLE_PROFILER_PROVIDER, EVENTPIPE_PROVIDER;
/* The classes of records that merging an ETL adds. */
extern const struct guid IMAGE_IDENTITY_CLASS, VOLUME_MAP_CLASS, EVENT_SCHEMA_CLASS;

/* A SCHEMA_KERNEL record has its group in `task`. Image loads, which the file lists under the
 * process group, are given as KERNEL_IMAGE. */
enum kernel_group {
    KERNEL_HEADER = 0,
    KERNEL_DISK = 1,
    KERNEL_MEMORY = 2,
    KERNEL_PROCESS = 3,
    KERNEL_FILE = 4,
    KERNEL_THREAD = 5,
    KERNEL_TCP = 6,
    KERNEL_UDP = 8,
    KERNEL_REGISTRY = 9,
    KERNEL_CONFIGURATION = 11,
    KERNEL_PERFINFO = 15,
    KERNEL_IMAGE = 20,
    KERNEL_STACK = 24,
};

/* A group that is not listed gets a GUID that holds only its number. */
struct guid kernel_class_guid(uint8_t group);

/* The GUID of a provider that the file knows only by name: a fixed one for the runtime's own
 * providers, and otherwise the one that EventSource derives from the name. */
struct guid provider_guid_from_name(const char *name);

static inline bool schema_is_from(const struct schema *schema, const struct guid *provider)
{
    return guid_equal(&schema->guid, provider);
}

static inline bool schema_is_kernel(const struct schema *schema, enum kernel_group group)
{
    return schema->origin == SCHEMA_KERNEL && schema->task == group;
}

#endif
