#include "symbols/assembly.h"

#include "base/cursor.h"
#include "symbols/inflate.h"

enum { PE_OFFSET_FIELD = 0x3C, PE32_PLUS = 0x20B, DEBUG_DIRECTORY = 6, EMBEDDED_PDB = 17 };
enum { SECTION_SIZE = 40, DEBUG_ENTRY_SIZE = 28 };

static struct bytes part_of(struct bytes image, uint64_t offset, uint32_t size)
{
    struct cursor cursor = cursor_over(image);
    cursor_seek(&cursor, offset);
    return cursor_bytes(&cursor, size);
}

static struct bytes debug_directory(struct bytes image)
{
    struct cursor cursor = cursor_over(image);
    cursor_seek(&cursor, PE_OFFSET_FIELD);
    cursor_seek(&cursor, cursor_u32(&cursor));
    cursor_skip(&cursor, 6);
    uint16_t section_count = cursor_u16(&cursor);
    cursor_skip(&cursor, 12);
    uint16_t optional_size = cursor_u16(&cursor);
    cursor_skip(&cursor, 2);
    struct cursor optional = cursor_split(&cursor, optional_size);
    cursor_skip(&optional, (cursor_u16(&optional) == PE32_PLUS ? 110 : 94) + 8 * DEBUG_DIRECTORY);
    uint32_t address = cursor_u32(&optional), size = cursor_u32(&optional);
    for (uint16_t i = 0; i < section_count && cursor_left(&cursor) >= SECTION_SIZE; i++) {
        const uint8_t *section = cursor_bytes(&cursor, SECTION_SIZE).data;
        uint32_t offset = address - load_u32(section + 12);
        if (offset < load_u32(section + 16))
            return part_of(image, (uint64_t)load_u32(section + 20) + offset, size);
    }
    return (struct bytes){0};
}

strata_error *assembly_embedded_pdb(struct bytes image, struct arena *arena, struct bytes *ret)
{
    *ret = (struct bytes){0};
    struct cursor entries = cursor_over(debug_directory(image));
    while (cursor_left(&entries) >= DEBUG_ENTRY_SIZE) {
        const uint8_t *entry = cursor_bytes(&entries, DEBUG_ENTRY_SIZE).data;
        if (load_u32(entry + 12) != EMBEDDED_PDB)
            continue;
        struct cursor data =
            cursor_over(part_of(image, load_u32(entry + 24), load_u32(entry + 16)));
        bool is_marked = bytes_are(cursor_bytes(&data, 4), "MPDB");
        uint32_t size = cursor_u32(&data);
        if (!is_marked || data.failed)
            return error_bad_input("its embedded PDB is not where its header says");
        return inflate_exactly(cursor_rest(&data), size, arena, ret);
    }
    return NULL;
}
