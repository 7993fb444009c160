#include "symbols/identity.h"

#include <stdio.h>

#include "base/text.h"
#include "base/vec.h"

enum { MAX_FILE_NAME = 200, STORE_BUILD_ID_SIZE = 20 };

bool identity_parse_id(struct symbol_identity *identity, struct bytes hex)
{
    memset(identity->id, 0, sizeof identity->id);
    identity->id_size = 0;
    if (hex.size % 2 || hex.size > 2 * (size_t)MAX_ID_SIZE)
        return false;
    bool is_set = false;
    for (size_t i = 0; i < hex.size; i += 2) {
        int high = hex_digit_value(hex.data[i]), low = hex_digit_value(hex.data[i + 1]);
        if (high < 0 || low < 0)
            return false;
        identity->id[identity->id_size++] = (uint8_t)(high << 4 | low);
        is_set |= high || low;
    }
    return is_set;
}

static char *format_bytes(const uint8_t *id, size_t size, char text[ID_TEXT_SIZE])
{
    *text = '\0';
    for (size_t i = 0; i < size; i++)
        snprintf(text + 2 * i, 3, "%02x", id[i]);
    return text;
}

static char *format_pdb(const uint8_t *id, uint32_t age, char text[ID_TEXT_SIZE])
{
    snprintf(text, ID_TEXT_SIZE, "%08X%04X%04X%016llX%X", load_u32(id), load_u16(id + 4),
             load_u16(id + 6), (unsigned long long)__builtin_bswap64(load_u64(id + 8)), age);
    return text;
}

char *identity_format(const struct symbol_identity *identity, char text[ID_TEXT_SIZE])
{
    if (identity->kind == SYMBOLS_NATIVE_PDB || identity->kind == SYMBOLS_IL_PDB)
        return format_pdb(identity->id, identity->age, text);
    return format_bytes(identity->id, identity->id_size, text);
}

const char *safe_file_name(const char *path)
{
    if (!path)
        return NULL;
    struct bytes name = path_last_component(bytes_of(path));
    if (!name.size || name.size > MAX_FILE_NAME || bytes_are(name, ".") || bytes_are(name, ".."))
        return NULL;
    for (size_t i = 0; i < name.size; i++) {
        if (name.data[i] < ' ')
            return NULL;
    }
    return (const char *)name.data;
}

const char *identity_file_name(const struct symbol_identity *identity)
{
    const char *name =
        safe_file_name(identity->kind == SYMBOLS_ELF ? identity->image_path : identity->name);
    return name ? name : "the symbol file";
}

static strata_error *add_key(struct store_keys *keys, const char *name, const char *index)
{
    if (name)
        keys->items[keys->count++] = (struct store_key){name, index};
    return allocated(index);
}

strata_error *identity_store_keys(const struct symbol_identity *identity, struct arena *arena,
                                  struct store_keys *ret)
{
    *ret = (struct store_keys){0};
    if (identity->is_by_name)
        return NULL;
    const char *name = safe_file_name(identity->name);
    char id[ID_TEXT_SIZE];
    if (identity->kind == SYMBOLS_ELF) {
        format_bytes(identity->id, MAX(identity->id_size, STORE_BUILD_ID_SIZE), id);
        TRY(add_key(ret, "_.debug", arena_printf(arena, "elf-buildid-sym-%s", id)));
        return add_key(ret, safe_file_name(identity->image_path),
                       arena_printf(arena, "elf-buildid-%s", id));
    }
    if (identity->kind == SYMBOLS_R2R_MAP)
        return add_key(
            ret, name,
            arena_printf(arena, "r2rmap-v%u-%s", identity->age, identity_format(identity, id)));
    if (identity->kind == SYMBOLS_IL_PDB)
        TRY(add_key(ret, name, arena_strdup(arena, format_pdb(identity->id, UINT32_MAX, id))));
    return add_key(ret, name, arena_strdup(arena, identity_format(identity, id)));
}
