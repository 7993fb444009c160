#include "runtime/frame_names.h"

#include <inttypes.h>

#include "base/text.h"
#include "runtime/kernel_events.h"

/* Patterns see a module's path without its extension, as in PerfView. */
static struct bytes without_extension(const char *path)
{
    static const char *const extensions[] = {".dll", ".exe", ".sys"};
    struct bytes text = bytes_of(path ? path : "");
    for (size_t i = 0; i < COUNT_OF(extensions); i++) {
        if (text_ends_with_nocase(text, extensions[i]))
            return text_without_suffix(text, extensions[i]);
    }
    return text;
}

static void describe(const struct code_map *map, const struct code_site *site,
                     struct buffer *function, struct frame_text *ret)
{
    const struct code *code = &site->code;
    if (code->method) {
        ret->kind = FRAME_MANAGED;
        ret->module = bytes_of(managed_module_name(&map->modules, code->method->module));
        ret->module_path = without_extension(map->modules.list.items[code->method->module].path);
        write_method_name(function, code->method->names);
        return;
    }
    ret->kind = is_kernel_address(map->tracker->trace, site->address) ? FRAME_KERNEL : FRAME_NATIVE;
    ret->module_path = without_extension(code->image ? code->image->path : NULL);
    ret->module = code->image ? path_last_component(ret->module_path) : bytes_of("?");
    ret->flags = code->symbol ? 0 : FRAME_UNRESOLVED;
    if (code->symbol || code->image)
        buffer_text(function, code->symbol ? code->symbol : "?");
    else
        buffer_printf(function, "0x%" PRIx64, site->address);
}

static strata_error *name_site(const struct code_map *map, struct code_site *site,
                               uint32_t *frame_of_method, struct buffer *function,
                               struct profile *profile)
{
    uint32_t *known =
        site->code.method ? &frame_of_method[site->code.method - map->methods.items] : NULL;
    if (known && *known != NO_INDEX) {
        site->frame = *known;
        return NULL;
    }
    struct frame_text text = {0};
    buffer_clear(function);
    describe(map, site, function, &text);
    TRY(buffer_status(function));
    text.function = buffer_contents(function);
    TRY(profile_frame(profile, &text, &site->frame));
    if (known)
        *known = site->frame;
    return NULL;
}

strata_error *name_sites(struct strata_file *file, const struct code_map *map,
                         const struct profile_request *request, struct code_site *sites,
                         size_t count, struct profile *profile)
{
    (void)file;
    (void)request;
    vec_u32 frame_of_method = {0};
    struct buffer function = {0};
    strata_error *error = vec_extend(&frame_of_method, map->methods.count, 0xFF);
    for (size_t i = 0; !error && i < count; i++)
        error = name_site(map, &sites[i], frame_of_method.items, &function, profile);
    vec_free(&frame_of_method);
    buffer_free(&function);
    return error;
}

strata_error *note_unresolved(const struct code_map *map, double leaf_share, double any_share,
                              struct notes *notes)
{
    const char *advice =
        "They are runtime stubs or native code, which the recording does not name.";
    if (map->images.count)
        advice = "`strata symbols` says what each module needs; --symbols names where to look.";
    else if (!map->has_rundown)
        advice = "The trace has no rundown, which names code loaded before or without the JIT; "
                 "let the recording end by itself.";
    return notes_add(notes, NOTE_UNRESOLVED,
                     "%.3g%% of the total ends in a frame with no name, and %.3g%% has one on its "
                     "stack. %s",
                     100 * leaf_share, 100 * any_share, advice);
}
