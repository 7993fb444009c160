#include "formats/nettrace/skim.h"

enum { PART_SIZE = 32 << 20, LONGEST_SEARCH = 1 << 20 };

struct skimming {
    struct skim *skim;
    const struct blob *file;
    struct cursor stream;
    uint32_t version;
    size_t part_size;
};

/* Padding counts from the start of the file, so a copy starts at a multiple of four. */
static struct cursor peek(const struct blob *file, size_t offset, struct blob_window *window)
{
    struct cursor copy = cursor_over(blob_peek(file, offset / 4 * 4, window));
    cursor_skip(&copy, offset % 4);
    return copy;
}

/* False unless a whole block is there. `ret->kind` is BLOCK_UNKNOWN if it is of no interest. */
static bool skim_block(const struct skimming *skimming, size_t offset, struct blob_window *window,
                       struct skimmed_block *ret)
{
    struct block block;
    struct cursor copy = peek(skimming->file, offset, window);
    if (read_block(&copy, skimming->version, &block) == BLOCK_DAMAGED || !block.size)
        return false;
    bool has_head = (block.kind == BLOCK_EVENTS || block.kind == BLOCK_STACKS) &&
                    cursor_left(&block.head) >= BLOCK_HEAD_SIZE;
    *ret = (struct skimmed_block){.offset = offset,
                                  .body_offset = offset / 4 * 4 + cursor_offset(&block.head),
                                  .size = block.size,
                                  .kind = has_head ? block.kind : BLOCK_UNKNOWN};
    copy_bytes(ret->head, block.head.at, has_head ? BLOCK_HEAD_SIZE : 0);
    ret->end = ret->body_offset + block.size;
    if (block.head.failed || ret->end >= skimming->file->bytes.size)
        return false;
    /* This look brings the next block's header with it. */
    copy = peek(skimming->file, ret->end, window);
    size_t before = cursor_offset(&copy);
    bool is_closed = take_block_end(&copy, skimming->version);
    ret->end += cursor_offset(&copy) - before;
    return is_closed;
}

static size_t first_block_from(const struct skimming *skimming, size_t offset)
{
    struct cursor stream = skimming->stream;
    cursor_seek(&stream, offset);
    struct cursor searched = cursor_split(&stream, MIN(LONGEST_SEARCH, cursor_left(&stream)));
    struct bytes touched = bytes_at(searched.at, cursor_left(&searched));
    find_next_block(&searched, skimming->version);
    blob_release(skimming->file, touched);
    return cursor_offset(&searched);
}

static strata_error *skim_part(void *context, size_t index, unsigned worker)
{
    (void)worker;
    const struct skimming *skimming = context;
    size_t offset = index ? first_block_from(skimming, index * skimming->part_size)
                          : cursor_offset(&skimming->stream);
    struct blob_window window = {0};
    struct skimmed_block block;
    for (; offset < (index + 1) * skimming->part_size &&
           skim_block(skimming, offset, &window, &block);
         offset = block.end) {
        if (block.kind != BLOCK_UNKNOWN)
            TRY(vec_push(&skimming->skim->parts.items[index], block));
    }
    size_t start = index * skimming->part_size;
    if (window.mapped.blob)
        blob_release(skimming->file,
                     bytes_at(skimming->file->bytes.data + start,
                              MIN(skimming->part_size, skimming->file->bytes.size - start)));
    return NULL;
}

strata_error *skim_file(struct skim *skim, const struct blob *file, struct cursor stream,
                        uint32_t version, const struct work *work)
{
    if (!file->has_descriptor)
        return NULL;
    /* Version 6 has nothing to find a block by. */
    struct skimming skimming = {skim, file, stream, version,
                                version < 6 ? PART_SIZE : file->bytes.size};
    TRY(vec_extend(&skim->parts, (file->bytes.size - 1) / skimming.part_size + 1, 0));
    return work_each(work, "opening", skim->parts.count, skim_part, &skimming);
}

static const struct skimmed_block *skimmed_at(struct skim *skim, size_t offset)
{
    for (; skim->part < skim->parts.count; skim->part++, skim->next = 0) {
        const skimmed_blocks *part = &skim->parts.items[skim->part];
        while (skim->next < part->count && part->items[skim->next].offset < offset)
            skim->next++;
        if (skim->next < part->count)
            return part->items[skim->next].offset == offset ? &part->items[skim->next] : NULL;
    }
    return NULL;
}

enum block_state skim_read_block(struct skim *skim, struct cursor *stream, uint32_t version,
                                 struct block *ret)
{
    const struct skimmed_block *block = skimmed_at(skim, cursor_offset(stream));
    if (!block)
        return read_block(stream, version, ret);
    cursor_seek(stream, block->body_offset);
    *ret = (struct block){block->kind, cursor_split(stream, block->size),
                          cursor_over(bytes_at(block->head, BLOCK_HEAD_SIZE)), block->size};
    cursor_seek(stream, block->end);
    return BLOCK_WHOLE;
}

void skim_free(struct skim *skim)
{
    for (size_t i = 0; i < skim->parts.count; i++)
        vec_free(&skim->parts.items[i]);
    vec_free(&skim->parts);
}
