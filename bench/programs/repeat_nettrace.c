/* repeat_nettrace INPUT MEGABYTES: writes a long nettrace to standard output, made of the blocks of
 * a version 4 input repeated later in time. */
#include <stdio.h>

#include "base/text.h"
#include "formats/file.h"
#include "formats/nettrace/framing.h"

static void put_varint(struct buffer *out, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        buffer_char(out, (char)(value | 0x80));
    buffer_char(out, (char)value);
}

static void put_later(struct buffer *out, struct cursor *in, uint64_t ticks)
{
    ticks += cursor_u64(in);
    buffer_write(out, &ticks, sizeof ticks);
}

/* Within a block only the first event's time is absolute. */
static void delay_events(struct cursor in, uint64_t ticks, struct buffer *out)
{
    buffer_bytes(out, cursor_bytes(&in, 4));
    put_later(out, &in, ticks);
    put_later(out, &in, ticks);
    const uint8_t *first = in.at;
    uint8_t flags = cursor_u8(&in);
    for (int numbers = (flags & 1) + 3 * !!(flags & 2) + !!(flags & 4) + !!(flags & 8); numbers;
         numbers--)
        cursor_varint(&in);
    buffer_write(out, first, (size_t)(in.at - first));
    put_varint(out, cursor_varint(&in) + ticks);
    buffer_bytes(out, cursor_rest(&in));
}

static void put_block(struct bytes type, struct bytes body, uint64_t *written)
{
    uint32_t size = (uint32_t)body.size;
    *written += fwrite(type.data, 1, type.size, stdout) + fwrite(&size, 1, sizeof size, stdout);
    *written += fwrite("\0\0\0", 1, -*written % 4, stdout);
    *written += fwrite(body.data, 1, body.size, stdout) + fwrite("\6", 1, 1, stdout);
}

static strata_error *repeat(const struct strata_file *file, uint64_t bytes, struct buffer *body)
{
    enum { TYPE_NAME_SIZE_OFFSET = 11, TYPE_FRAME_SIZE = 16 };
    struct cursor blocks = cursor_over(file->contents);
    struct block block;
    enum block_state state;
    uint32_t version;
    TRY(read_preamble(&blocks, &version, &block, &state));
    uint64_t written = fwrite(blocks.start, 1, cursor_offset(&blocks), stdout);
    uint64_t period = (uint64_t)(file->trace->last_ticks - file->trace->zero_ticks + 1);
    for (uint64_t ticks = 0; written < bytes; ticks += period) {
        struct cursor in = blocks;
        for (const uint8_t *at = in.at;
             read_block(&in, version, &block) == BLOCK_WHOLE && block.kind != BLOCK_END;
             at = in.at) {
            buffer_clear(body);
            if (block.kind == BLOCK_EVENTS)
                delay_events(block.body, ticks, body);
            else
                buffer_bytes(body, cursor_rest(&block.body));
            TRY(buffer_status(body));
            put_block(bytes_at(at, TYPE_FRAME_SIZE + load_u32(at + TYPE_NAME_SIZE_OFFSET)),
                      buffer_contents(body), &written);
        }
    }
    putchar(1);
    return NULL;
}

int main(int argc, char **argv)
{
    uint64_t megabytes;
    if (argc != 3 || !text_to_u64(bytes_of(argv[2]), &megabytes))
        return 2;
    struct strata_file *file;
    struct buffer body = {0};
    strata_error *error = file_open(argv[1], NULL, &file);
    if (!error)
        error = trace_scan(file->trace, &(struct scan){0});
    if (!error)
        error = repeat(file, megabytes * 1000000, &body);
    if (error)
        fprintf(stderr, "%s\n", strata_error_message(error));
    buffer_free(&body);
    file_close(file);
    return error || fflush(stdout) != 0;
}
