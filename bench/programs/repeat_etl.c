/* repeat_etl INPUT MEGABYTES plain|compressed: writes a long ETL to standard output, made of the
 * input's own records repeated later in time. MEGABYTES counts the records before compression. */
#include <stdio.h>

#include "base/text.h"
#include "formats/etl/logfile.h"
#include "formats/etl/record.h"
#include "formats/etl/xpress.h"
#include "formats/file.h"
#include "model/providers.h"

enum { FLAGS_OFFSET = 0x34, COMPRESSED = 0x40, WINDOW = 8192, HASH_SIZE = 1 << 14 };

struct packer {
    uint8_t *out, *flags_at, *nibble_at;
    uint32_t flags, flag_count;
};

static void put(struct packer *packer, uint32_t value, size_t size)
{
    memcpy(packer->out, &value, size);
    packer->out += size;
}

/* Call after the item's own bytes. */
static void put_flag(struct packer *packer, bool is_match)
{
    packer->flags = packer->flags << 1 | is_match;
    if (++packer->flag_count < 32)
        return;
    memcpy(packer->flags_at, &packer->flags, 4);
    packer->flags_at = packer->out;
    packer->flag_count = 0;
    packer->out += 4;
}

static void put_match(struct packer *packer, uint32_t distance, uint32_t extra)
{
    put(packer, (distance - 1) << 3 | MIN(extra, 7), 2);
    if (extra >= 7 && packer->nibble_at) {
        *packer->nibble_at |= (uint8_t)(MIN(extra - 7, 15) << 4);
        packer->nibble_at = NULL;
    } else if (extra >= 7) {
        packer->nibble_at = packer->out;
        put(packer, MIN(extra - 7, 15), 1);
    }
    if (extra >= 22)
        put(packer, MIN(extra - 22, 255), 1);
    if (extra >= 277)
        put(packer, extra, 2);
}

static size_t pack(const uint8_t *in, uint32_t size, uint8_t *out)
{
    uint32_t last_seen[HASH_SIZE] = {0};
    struct packer packer = {out + 4, out};
    for (uint32_t at = 0; at < size;) {
        uint32_t *slot = &last_seen[(load_u32(in + at) << 8) * 0x9E3779B1 >> 18], start = *slot;
        uint32_t length = 0;
        *slot = at;
        while (start < at && at - start <= WINDOW && at + length < size && length < UINT16_MAX &&
               in[start + length] == in[at + length])
            length++;
        if (length >= 3)
            put_match(&packer, at - start, length - 3);
        else
            put(&packer, in[at], 1);
        put_flag(&packer, length >= 3);
        at += length >= 3 ? length : 1;
    }
    uint32_t last_flags = (packer.flags << 1 | 1) << (31 - packer.flag_count);
    memcpy(packer.flags_at, &last_flags, 4);
    return (size_t)(packer.out - out);
}

static void delay(uint8_t *time, uint64_t ticks)
{
    ticks += load_u64(time);
    memcpy(time, &ticks, sizeof ticks);
}

static void delay_records(uint8_t *records, size_t size, uint64_t ticks)
{
    struct record_header header;
    for (size_t at = 0; at < size && read_record_header(bytes_at(records + at, size - at), &header);
         at += (header.size + 7) & ~7U) {
        uint8_t *record = records + at;
        bool is_kernel = header.origin == SCHEMA_KERNEL;
        delay(record + (is_kernel && header.tid == UNKNOWN_ID && header.header_size == 16 ? 8 : 16),
              ticks);
        /* Stacks and uses of stack keys repeat their event's time. */
        if (is_kernel && record[7] == KERNEL_STACK && (record[6] == 32 || record[6] >= 37))
            delay(record + header.header_size, ticks);
    }
}

/* Gives the size of the records. */
static size_t copy_buffer(struct bytes stored, uint32_t buffer_size, uint64_t ticks,
                          bool compresses, uint8_t *plain)
{
    struct buffer_header header;
    read_buffer_header(stored, &header);
    uint32_t size = header.filled_size - BUFFER_HEADER_SIZE;
    uint8_t *records = plain + BUFFER_HEADER_SIZE, *packed = plain + 2 * (size_t)buffer_size;
    memcpy(plain, stored.data, MIN(stored.size, buffer_size));
    if (header.is_compressed)
        xpress_expand(bytes_at(stored.data + BUFFER_HEADER_SIZE, stored.size - BUFFER_HEADER_SIZE),
                      records, size);
    memset(records + size, 0xFF, buffer_size - header.filled_size);
    delay_records(records, size, ticks);
    uint32_t total =
        compresses ? BUFFER_HEADER_SIZE + (uint32_t)pack(records, size, packed) : buffer_size;
    memcpy(plain, &total, sizeof total);
    plain[FLAGS_OFFSET] =
        (uint8_t)((plain[FLAGS_OFFSET] & ~COMPRESSED) | (compresses ? COMPRESSED : 0));
    fwrite(plain, 1, BUFFER_HEADER_SIZE, stdout);
    fwrite(compresses ? packed : records, 1, total - BUFFER_HEADER_SIZE, stdout);
    return size;
}

static strata_error *repeat(const struct etl *etl, uint64_t bytes, bool compresses)
{
    const struct trace *trace = &etl->trace;
    uint32_t buffer_size = etl->logfiles.items[0].buffer_size;
    uint64_t period = (uint64_t)(trace->last_ticks - trace->zero_ticks + 1);
    uint8_t *scratch = calloc(4, buffer_size);
    TRY(allocated(scratch));
    fwrite(trace->chunks.items[0].bytes.data, 1, trace->chunks.items[0].bytes.size, stdout);
    for (uint64_t written = 0, ticks = 0; written < bytes; ticks += period) {
        for (size_t i = 1; i < trace->chunks.count; i++)
            written +=
                copy_buffer(trace->chunks.items[i].bytes, buffer_size, ticks, compresses, scratch);
    }
    free(scratch);
    return NULL;
}

int main(int argc, char **argv)
{
    uint64_t megabytes;
    if (argc != 4 || !text_to_u64(bytes_of(argv[2]), &megabytes))
        return 2;
    struct strata_file *file;
    strata_error *error = file_open(argv[1], NULL, &file);
    if (!error)
        error = trace_scan(file->trace, &(struct scan){0});
    if (!error)
        error = repeat(file->state, megabytes * 1000000, strcmp(argv[3], "compressed") == 0);
    if (error)
        fprintf(stderr, "%s\n", strata_error_message(error));
    file_close(file);
    return error || fflush(stdout) != 0;
}
