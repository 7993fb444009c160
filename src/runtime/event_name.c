#include "runtime/event_name.h"

#include <stdio.h>

#include "base/text.h"

strata_error *file_catalog(struct strata_file *file, const struct work *work,
                           struct event_catalog **ret)
{
    (void)file;
    (void)work;
    *ret = NULL;
    return NULL;
}

/* EventSource marks the two ends of an activity by these endings. */
static void name_by_convention(const struct schema *schema, struct event_name *ret)
{
    static const char *const endings[] = {[OPCODE_START] = "Start", [OPCODE_STOP] = "Stop"};
    struct bytes name = bytes_of(schema->name);
    for (unsigned opcode = OPCODE_START; opcode <= OPCODE_STOP; opcode++) {
        struct bytes stem = text_without_suffix(name, endings[opcode]);
        bool is_implied = !schema->opcode && stem.size < name.size &&
                          schema->origin == SCHEMA_EVENTPIPE && name.data[stem.size] == 'S';
        if (stem.size && (schema->opcode == opcode || is_implied)) {
            stem = text_without_suffix(stem, "/");
            snprintf(ret->event, sizeof ret->event, "%.*s/%s", BYTES_ARGS(stem), endings[opcode]);
            ret->opcode = (uint8_t)opcode;
            return;
        }
    }
    snprintf(ret->event, sizeof ret->event, "%s", schema->name);
}

static bool has_id(const struct schema *schema)
{
    return schema->origin != SCHEMA_KERNEL && schema->origin != SCHEMA_CLASSIC;
}

void schema_name(const struct event_catalog *catalog, const struct schema *schema,
                 struct event_name *ret)
{
    (void)catalog;
    ret->opcode = schema->opcode;
    if (*schema->provider)
        snprintf(ret->provider, sizeof ret->provider, "%s", schema->provider);
    else
        guid_format(&schema->guid, ret->provider);
    if (*schema->name)
        name_by_convention(schema, ret);
    else if (has_id(schema))
        snprintf(ret->event, sizeof ret->event, "EventID(%u)", schema->id);
    else
        snprintf(ret->event, sizeof ret->event, "Opcode(%u)", schema->opcode);
}

bool wildcard_matches(struct bytes pattern, struct bytes text)
{
    size_t at = 0, position = 0, after_star = 0, star_position = 0;
    while (position < text.size) {
        int wanted = at < pattern.size ? pattern.data[at] : -1;
        if (wanted == '*') {
            after_star = ++at;
            star_position = position;
        } else if (wanted == '?') {
            at++;
            do
                position++;
            while (position < text.size && (text.data[position] & 0xC0) == 0x80);
        } else if (wanted >= 0 && lower_case((uint8_t)wanted) == lower_case(text.data[position])) {
            at++;
            position++;
        } else if (after_star) {
            at = after_star;
            position = ++star_position;
        } else {
            return false;
        }
    }
    while (at < pattern.size && pattern.data[at] == '*')
        at++;
    return at == pattern.size;
}

static bool is_provider(struct bytes pattern, const struct schema *schema,
                        const struct event_name *name)
{
    struct guid guid;
    return wildcard_matches(pattern, bytes_of(name->provider)) ||
           (guid_parse(pattern, &guid) && guid_equal(&guid, &schema->guid));
}

static bool is_event(struct bytes pattern, const struct event_name *name)
{
    char joined[EVENT_NAME_SIZE];
    size_t size = 0;
    for (const char *letter = name->event; *letter; letter++) {
        if (*letter != '/')
            joined[size++] = *letter;
    }
    return wildcard_matches(pattern, bytes_of(name->event)) ||
           wildcard_matches(pattern, bytes_at(joined, size));
}

/* A provider's name may hold slashes too, so each one is tried as the divide. */
static bool matches_one(struct bytes pattern, const struct schema *schema,
                        const struct event_name *name, bool is_any_event)
{
    if (is_provider(pattern, schema, name) || is_event(pattern, name))
        return true;
    for (size_t at = 0; at < pattern.size; at++) {
        if (pattern.data[at] != '/' || !is_provider(bytes_at(pattern.data, at), schema, name))
            continue;
        struct bytes rest = bytes_at(pattern.data + at + 1, pattern.size - at - 1);
        uint64_t id;
        if (is_any_event || is_event(rest, name) ||
            (has_id(schema) && text_to_u64(rest, &id) && id == schema->id))
            return true;
    }
    return false;
}

static bool matches_any(const struct event_catalog *catalog, const struct schema *schema,
                        const char *pattern, bool is_any_event)
{
    struct event_name name;
    schema_name(catalog, schema, &name);
    struct bytes rest = bytes_of(pattern), alternative;
    while (text_next_piece(&rest, '|', &alternative)) {
        if (matches_one(text_trim(alternative), schema, &name, is_any_event))
            return true;
    }
    return false;
}

bool schema_matches(const struct event_catalog *catalog, const struct schema *schema,
                    const char *pattern)
{
    return matches_any(catalog, schema, pattern, false);
}

bool schema_matches_provider(const struct event_catalog *catalog, const struct schema *schema,
                             const char *pattern)
{
    return matches_any(catalog, schema, pattern, true);
}
