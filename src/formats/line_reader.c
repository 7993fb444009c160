#include "formats/line_reader.h"

#include <inttypes.h>

#include "base/text.h"

enum { RELEASE_STEP = 1 << 20, MOST_SHOWN = 100 };

struct line_reader line_reader_over(struct strata_file *file, const struct work *work)
{
    return (struct line_reader){.rest = file->contents, .file = file, .work = work};
}

bool line_reader_next(struct line_reader *reader)
{
    struct bytes contents = reader->file->contents;
    size_t done = contents.size - reader->rest.size;
    if (done - reader->released >= RELEASE_STEP) {
        blob_release(&reader->file->members.items[0]->blob,
                     bytes_at(contents.data + reader->released, done - reader->released));
        reader->released = done;
        reader->error = work_step(reader->work, "reading", done, contents.size);
    }
    if (reader->error || !text_next_line(&reader->rest, &reader->line))
        return false;
    struct bytes text =
        reader->number++ || reader->rest.size ? bytes_of("") : text_trim(reader->line);
    if (memchr(text.data, '\r', text.size))
        reader->error = error_bad_input("its lines end in CR alone; change that to LF or CRLF");
    return !reader->error;
}

void line_reader_reject(struct line_reader *reader)
{
    if (reader->rejected_count++)
        return;
    reader->first_rejected_number = reader->number;
    reader->first_rejected = reader->line;
}

strata_error *line_reader_finish(struct line_reader *reader)
{
    if (reader->error || !reader->rejected_count)
        return reader->error;
    struct bytes shown = text_trim(reader->first_rejected);
    bool is_long = shown.size > MOST_SHOWN, is_one = reader->rejected_count == 1;
    shown.size = MIN(shown.size, MOST_SHOWN);
    return notes_add(&reader->file->notes, NOTE_TRUNCATED,
                     "%" PRIu64 " %s not understood and left out. %s line %" PRIu64 ": %.*s%s",
                     reader->rejected_count, is_one ? "line was" : "lines were",
                     is_one ? "It is" : "The first is", reader->first_rejected_number,
                     BYTES_ARGS(shown), is_long ? "..." : "");
}

struct bytes whole_lines(struct bytes head, bool is_whole)
{
    while (!is_whole && head.size && head.data[head.size - 1] != '\n')
        head.size--;
    return head;
}
