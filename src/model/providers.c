#include "model/providers.h"

#include <nettle/sha1.h>
#include <unicase.h>
#include <unistr.h>

const struct guid CLR_PROVIDER = GUID(0xe13c0d23, 0xccbc, 0x4e12, 0x931b, 0xd9cc2eee27e4);
const struct guid CLR_RUNDOWN_PROVIDER = GUID(0xa669021c, 0xc450, 0x4609, 0xa035, 0x5af59af4df18);
const struct guid CLR_PRIVATE_PROVIDER = GUID(0x763fd754, 0x7086, 0x4dfe, 0x95eb, 0xc01a46faf4ca);
const struct guid SAMPLE_PROFILER_PROVIDER =
    GUID(0x3c530d44, 0x97ae, 0x513a, 0x1e6d, 0x783e8f8e03a9);
const struct guid EVENTPIPE_PROVIDER = GUID(0x92f528a6, 0xf5b8, 0x5160, 0xa7ee, 0xb33da7739e29);
const struct guid IMAGE_IDENTITY_CLASS = GUID(0xb3e675d7, 0x2554, 0x4f18, 0x830b, 0x2762732560de);
const struct guid VOLUME_MAP_CLASS = GUID(0x9b79ee91, 0xb5fd, 0x41c0, 0xa243, 0x4248e266e9d0);
const struct guid EVENT_SCHEMA_CLASS = GUID(0xbbccf6c1, 0x6cd1, 0x48c4, 0x80ff, 0x839482e37671);

#define FIRST_KERNEL_CLASS(a) GUID(a, 0xfe05, 0x11d0, 0x9dda, 0x00c04fd7ba7c)

struct guid kernel_class_guid(uint8_t group)
{
    static const struct guid classes[] = {
        [KERNEL_HEADER] = GUID(0x68fdd900, 0x4a3e, 0x11d1, 0x84f4, 0x0000f80464e3),
        [KERNEL_DISK] = FIRST_KERNEL_CLASS(0x3d6fa8d4),
        [KERNEL_MEMORY] = FIRST_KERNEL_CLASS(0x3d6fa8d3),
        [KERNEL_PROCESS] = FIRST_KERNEL_CLASS(0x3d6fa8d0),
        [KERNEL_FILE] = GUID(0x90cbdc39, 0x4a3e, 0x11d1, 0x84f4, 0x0000f80464e3),
        [KERNEL_THREAD] = FIRST_KERNEL_CLASS(0x3d6fa8d1),
        [KERNEL_TCP] = GUID(0x9a280ac0, 0xc8e0, 0x11d1, 0x84e2, 0x00c04fb998a2),
        [KERNEL_UDP] = GUID(0xbf3a50c5, 0xa9c9, 0x4988, 0xa005, 0x2df0b7c80f80),
        [KERNEL_REGISTRY] = GUID(0xae53722e, 0xc863, 0x11d2, 0x8659, 0x00c04fa321a1),
        [KERNEL_CONFIGURATION] = GUID(0x01853a65, 0x418f, 0x4f36, 0xaefc, 0xdc0f1d2fd235),
        [KERNEL_PERFINFO] = GUID(0xce1dbfb4, 0x137e, 0x4da6, 0x87b0, 0x3f59aa102cbc),
        [KERNEL_IMAGE] = GUID(0x2cb15d1d, 0x5fc1, 0x11d2, 0xabe1, 0x00a0c911f518),
        [KERNEL_STACK] = GUID(0xdef2fe46, 0x7bd6, 0x4b80, 0xbd94, 0xf57fe20d0ce3),
        [26] = GUID(0x45d8cccd, 0x539f, 0x4b72, 0xa8b7, 0x5c683142609a), /* ALPC */
        [27] = GUID(0xd837ca92, 0x12b9, 0x44a5, 0xad6a, 0x3a65b3578aa8), /* split I/O */
    };
    if (group < COUNT_OF(classes) && !guid_is_zero(&classes[group]))
        return classes[group];
    return (struct guid){.bytes = {[15] = group}};
}

static bool find_fixed_guid(const char *name, struct guid *ret)
{
    const struct {
        const char *name;
        struct guid guid;
    } fixed[] = {
        {"Microsoft-Windows-DotNETRuntime", CLR_PROVIDER},
        {"Microsoft-Windows-DotNETRuntimeRundown", CLR_RUNDOWN_PROVIDER},
        {"Microsoft-Windows-DotNETRuntimePrivate", CLR_PRIVATE_PROVIDER},
        {"Microsoft-DotNETCore-SampleProfiler", SAMPLE_PROFILER_PROVIDER},
        {"Microsoft-Windows-DotNETRuntimeStress",
         GUID(0xcc2bcbba, 0x16b6, 0x4cf3, 0x8990, 0xd74c2e8af500)},
        {"System.Threading.Tasks.TplEventSource",
         GUID(0x2e5dba47, 0xa3d2, 0x4d16, 0x8ee0, 0x6671ffdcd7b5)},
        {"System.Diagnostics.Eventing.FrameworkEventSource",
         GUID(0x8e9f5090, 0x2d75, 0x4d03, 0x8a81, 0xe5afbf85daf1)},
    };
    for (size_t i = 0; i < COUNT_OF(fixed); i++) {
        if (strcmp(name, fixed[i].name) == 0) {
            *ret = fixed[i].guid;
            return true;
        }
    }
    return false;
}

struct guid provider_guid_from_name(const char *name)
{
    static const uint8_t name_space[] = {0x48, 0x2C, 0x2D, 0xB2, 0xC3, 0x90, 0x47, 0xC8,
                                         0x87, 0xF8, 0x1A, 0x15, 0xBF, 0xC1, 0x30, 0xFB};
    struct guid guid;
    if (find_fixed_guid(name, &guid))
        return guid;
    /* SHA-1 of the name in upper-case, big-endian UTF-16. */
    struct sha1_ctx hash;
    sha1_init(&hash);
    sha1_update(&hash, sizeof name_space, name_space);
    ucs4_t character;
    for (const uint8_t *at = (const uint8_t *)name; (at = u8_next(&character, at));) {
        uint16_t units[2];
        int count = u16_uctomb(units, uc_toupper(character), 2);
        for (int i = 0; i < count; i++)
            sha1_update(&hash, 2, (const uint8_t[]){(uint8_t)(units[i] >> 8), (uint8_t)units[i]});
    }
    sha1_digest(&hash, sizeof guid.bytes, guid.bytes);
    guid.bytes[7] = (guid.bytes[7] & 0x0F) | 0x50;
    return guid;
}
