/* The headers of an ETL's records, in all their kinds. */
#ifndef STRATA_FORMATS_ETL_RECORD_H
#define STRATA_FORMATS_ETL_RECORD_H

#include "model/event.h"

/* Enough of a record to hold the time, whatever its kind. */
enum { RECORD_TIME_REACH = 48 };

struct record_header {
    enum schema_origin origin;
    uint8_t pointer_size;
    uint32_t size;        /* of the whole record, without padding */
    uint32_t header_size; /* extended items, then the payload, follow it */
    bool has_time;
    int64_t ticks;
    uint32_t pid, tid;
};

bool read_wpp_header(struct bytes bytes, struct record_header *ret);

/* Reads the header at the start of `bytes`; the caller checks that the record fits. False if it
 * is of no known kind, or if its time is cut off. */
static inline bool read_record_header(struct bytes bytes, struct record_header *ret)
{
    enum { PERFINFO_SIZE = 16, ORDINARY_MARK = 0xC0, WPP_MARK = 0x90 };
    static const struct {
        uint8_t origin, pointer_size, header_size;
    } kinds[] = {
        [0x01] = {SCHEMA_KERNEL, 4, 32},   [0x02] = {SCHEMA_KERNEL, 8, 32},
        [0x03] = {SCHEMA_KERNEL, 4, 24},   [0x04] = {SCHEMA_KERNEL, 8, 24},
        [0x10] = {SCHEMA_KERNEL, 4, 16},   [0x11] = {SCHEMA_KERNEL, 8, 16},
        [0x0A] = {SCHEMA_CLASSIC, 4, 48},  [0x14] = {SCHEMA_CLASSIC, 8, 48},
        [0x0B] = {SCHEMA_CLASSIC, 4, 72},  [0x15] = {SCHEMA_CLASSIC, 8, 72},
        [0x12] = {SCHEMA_MANIFEST, 4, 80}, [0x13] = {SCHEMA_MANIFEST, 8, 80},
    };
    const uint8_t *at = bytes.data;
    if (bytes.size < 8)
        return false;
    if (at[3] != ORDINARY_MARK)
        return at[3] == WPP_MARK && read_wpp_header(bytes, ret);
    if (at[2] >= sizeof kinds / sizeof *kinds || !kinds[at[2]].header_size)
        return false;
    ret->origin = (enum schema_origin)kinds[at[2]].origin;
    ret->pointer_size = kinds[at[2]].pointer_size;
    ret->header_size = kinds[at[2]].header_size;
    ret->size = load_u16(at + (ret->origin == SCHEMA_KERNEL ? 4 : 0));
    ret->has_time = true;
    bool has_ids = ret->header_size != PERFINFO_SIZE;
    if (bytes.size < (has_ids ? 24U : 16U))
        return false;
    ret->ticks = (int64_t)load_u64(at + (has_ids ? 16 : 8));
    ret->tid = has_ids ? load_u32(at + 8) : UNKNOWN_ID;
    ret->pid = has_ids ? load_u32(at + 12) : UNKNOWN_ID;
    /* Hardware counters and a PEBS index may stand between a kernel header and its payload. */
    if (ret->origin == SCHEMA_KERNEL)
        ret->header_size += 8 * ((at[1] & 7U) + (at[1] >> 7));
    return ret->size >= ret->header_size;
}

/* Where a WPP record has its message GUID, or NULL. */
const uint8_t *wpp_message_guid(const uint8_t *record);

#endif
