#include "formats/etl/record.h"

enum {
    HAS_SEQUENCE = 0x01,
    HAS_GUID = 0x02,
    HAS_COMPONENT = 0x04,
    HAS_TIME = 0x08,
    HAS_PERFORMANCE_TIME = 0x10,
    HAS_IDS = 0x20,
    HAS_SHORT_POINTERS = 0x40,
};

const uint8_t *wpp_message_guid(const uint8_t *record)
{
    uint16_t flags = load_u16(record + 6);
    if ((flags & (HAS_GUID | HAS_COMPONENT)) != HAS_GUID)
        return NULL;
    return record + (flags & HAS_SEQUENCE ? 12 : 8);
}

bool read_wpp_header(struct bytes bytes, struct record_header *ret)
{
    struct cursor in = cursor_over(bytes);
    *ret = (struct record_header){.origin = SCHEMA_WPP, .pid = UNKNOWN_ID, .tid = UNKNOWN_ID};
    ret->size = cursor_u16(&in);
    cursor_skip(&in, 4);
    uint16_t flags = cursor_u16(&in);
    cursor_skip(&in, flags & HAS_SEQUENCE ? 4 : 0);
    cursor_skip(&in, flags & HAS_COMPONENT ? 4 : flags & HAS_GUID ? 16 : 0);
    ret->has_time = flags & (HAS_TIME | HAS_PERFORMANCE_TIME);
    if (ret->has_time)
        ret->ticks = (int64_t)cursor_u64(&in);
    if (flags & HAS_IDS) {
        ret->tid = cursor_u32(&in);
        ret->pid = cursor_u32(&in);
    }
    ret->pointer_size = flags & HAS_SHORT_POINTERS ? 4 : 8;
    ret->header_size = (uint32_t)cursor_offset(&in);
    return !in.failed && ret->size >= ret->header_size;
}
