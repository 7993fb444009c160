#include "output/flame_colours.h"

#include "base/text.h"

enum swatch {
    MANAGED,
    FRAMEWORK,
    NATIVE,
    KERNEL,
    SCRIPT,
    TYPE,
    UNRESOLVED,
    MARKER,
    GONE,
    SHRANK,
    SAME,
    GREW,
    ADDED,
};

static const struct {
    const char *label;
    uint32_t shades[SHADES];
    const char *outline;
} swatches[SWATCH_COUNT] = {
    [MANAGED] = {"managed", {0x4AA3E8, 0x56ACEC, 0x62B5F0}},
    [FRAMEWORK] = {"framework", {0xA6D6FA, 0xB0DCFB, 0xBAE1FC}},
    [NATIVE] = {"native", {0xEEDB3A, 0xF3E24B, 0xF7E95C}},
    [KERNEL] = {"kernel", {0xDD7230, 0xE27C3A, 0xE78644}},
    [SCRIPT] = {"script", {0x2A9D6C, 0x33A574, 0x3CAD7C}},
    [TYPE] = {"type", {0xF8C08C, 0xF9C798, 0xFACEA4}},
    [UNRESOLVED] = {"no name", {0xB2B0B6, 0xB8B6BC, 0xBEBCC2}},
    [MARKER] = {"not code", {0xEEEBE6, 0xEEEBE6, 0xEEEBE6}},
    [GONE] = {"gone", {0x4A96DC, 0x4A96DC, 0x4A96DC}, "stroke:#123;stroke-dasharray:3 2"},
    [SHRANK] = {"less", {0xCFE3F5, 0xA5CBEE, 0x74AFE4}},
    [SAME] = {"same within 2%", {0xE4E4E4, 0xE4E4E4, 0xE4E4E4}},
    [GREW] = {"more", {0xFBDFBE, 0xF8BE85, 0xF19A52}},
    [ADDED] = {"new", {0xE8702E, 0xE8702E, 0xE8702E}, "stroke:#310"},
};

static bool is_framework(struct bytes module)
{
    static const char *const prefixes[] = {"system.",      "microsoft.aspnetcore.",
                                           "mscorlib.",    "microsoft.extensions.",
                                           "netstandard.", "microsoft.win32."};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        /* The module may also be just the prefix, without its dot. */
        size_t size = strlen(prefixes[i]);
        size -= module.size < size;
        if (module.size >= size &&
            text_equal_nocase(bytes_at(module.data, size), bytes_at(prefixes[i], size)))
            return true;
    }
    return false;
}

static enum swatch swatch_of(const struct profile *profile, const struct frame *frame)
{
    static const enum swatch by_kind[] = {
        [FRAME_NATIVE] = NATIVE, [FRAME_MANAGED] = MANAGED, [FRAME_KERNEL] = KERNEL,
        [FRAME_SCRIPT] = SCRIPT, [FRAME_TYPE] = TYPE,       [FRAME_PSEUDO] = MARKER};
    struct bytes module = strset_bytes(&profile->strings, frame->module);
    /* A known module tells the kind of code, even without the function's name. */
    if (frame->flags & FRAME_UNRESOLVED && frame->kind != FRAME_KERNEL &&
        (!module.size || bytes_are(module, "?")))
        return UNRESOLVED;
    return frame->kind == FRAME_MANAGED && is_framework(module) ? FRAMEWORK : by_kind[frame->kind];
}

uint8_t paint_of_frame(const struct profile *profile, uint32_t frame)
{
    if (frame == NO_INDEX)
        return MARKER * SHADES;
    uint32_t hash = 0;
    for (const char *letter = profile_frame_name(profile, frame); *letter; letter++)
        hash = hash * 31 + lower_case((uint8_t)*letter);
    return (uint8_t)(swatch_of(profile, &profile->frames.items[frame]) * SHADES + hash % SHADES);
}

uint8_t paint_of_change(double old_cost, double new_cost)
{
    if (old_cost <= 0 || new_cost <= 0)
        return (old_cost > 0 ? GONE : ADDED) * SHADES;
    double ratio = fmax(old_cost, new_cost) / fmin(old_cost, new_cost);
    if (ratio <= 1.02)
        return SAME * SHADES;
    return (uint8_t)((new_cost > old_cost ? GREW : SHRANK) * SHADES + (ratio > 1.2) + (ratio > 2));
}

const char *swatch_label(unsigned swatch)
{
    return swatches[swatch].label;
}

void write_paint(struct buffer *out, unsigned paint)
{
    const char *outline = swatches[paint / SHADES].outline;
    buffer_printf(out, "fill:#%06x;%s", swatches[paint / SHADES].shades[paint % SHADES],
                  outline ? outline : "");
}
