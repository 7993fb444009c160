#include "record/capture.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "record/ipc.h"
#include "runtime/event_name.h"

enum { READ_SIZE = 256 << 10, ROOM_FOR_RUNDOWN = 64 << 20 };

void capture_init(struct capture *capture)
{
    *capture = (struct capture){.bell = -1, .file = -1, .connection = -1};
}

static strata_error *cannot_write(const struct capture *capture)
{
    bool is_output = strcmp(capture->path, "-") == 0;
    return error_from_errno(errno, "cannot write %s",
                            is_output ? "standard output" : capture->path);
}

static uint64_t free_space(const struct capture *capture)
{
    struct statvfs disk;
    return fstatvfs(capture->file, &disk) == 0 ? (uint64_t)disk.f_bavail * disk.f_frsize : 0;
}

strata_error *capture_open(struct capture *capture, const char *path)
{
    capture->path = path;
    if (strcmp(path, "-") == 0) {
        capture->file = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
        return capture->file < 0 ? cannot_write(capture) : NULL;
    }
    capture->file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    capture->is_new = capture->file >= 0;
    if (!capture->is_new && errno == EEXIST)
        capture->file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    struct stat status;
    if (capture->file < 0 || fstat(capture->file, &status) != 0)
        return cannot_write(capture);
    capture->is_regular = S_ISREG(status.st_mode);
    return NULL;
}

static void announce(struct capture *capture, enum capture_news news)
{
    if (!(atomic_fetch_or(&capture->news, news) & news))
        eventfd_write(capture->bell, 1);
}

void capture_silence_bell(struct capture *capture)
{
    eventfd_t rings;
    eventfd_read(capture->bell, &rings);
}

static unsigned classify(void *context, const struct schema *schema)
{
    const struct capture *capture = context;
    return schema_matches(NULL, schema, capture->until);
}

static strata_error *handle(void *context, const struct event *event, unsigned tag)
{
    (void)event;
    (void)tag;
    announce(context, CAPTURE_SAW_EVENT);
    return NULL;
}

static strata_error *store(struct capture *capture, struct bytes piece)
{
    if (!capture->size && capture->is_regular) {
        if (ftruncate(capture->file, 0) != 0)
            return cannot_write(capture);
        capture->reserve = MIN(ROOM_FOR_RUNDOWN, free_space(capture) / 2);
    }
    for (size_t done = 0; done < piece.size;) {
        ssize_t size = write(capture->file, piece.data + done, piece.size - done);
        if (size < 0 && errno != EINTR)
            return cannot_write(capture);
        done += (size_t)MAX(size, 0);
        capture->size += (uint64_t)MAX(size, 0);
    }
    return NULL;
}

static strata_error *take(struct capture *capture, struct bytes piece)
{
    TRY(store(capture, piece));
    if (capture->most_bytes && capture->size >= capture->most_bytes)
        announce(capture, CAPTURE_REACHED_SIZE);
    if (capture->reserve && capture->size >= capture->next_disk_check) {
        capture->next_disk_check = capture->size + capture->reserve / 16;
        if (free_space(capture) < capture->reserve)
            announce(capture, CAPTURE_DISK_LOW);
    }
    if (!capture->decoder || capture->news & CAPTURE_SAW_EVENT)
        return NULL;
    return error_prefix(nettrace_stream_feed(capture->decoder, piece), "cannot watch for --until");
}

static void *drain(void *context)
{
    struct capture *capture = context;
    uint8_t piece[READ_SIZE];
    ssize_t size;
    while ((size = read(capture->connection, piece, sizeof piece)) > 0 ||
           (size < 0 && errno == EINTR)) {
        if (size < 0 || capture->error || !capture->path)
            continue;
        if ((capture->error = take(capture, bytes_at(piece, (size_t)size))))
            announce(capture, CAPTURE_CANNOT_WRITE);
    }
    announce(capture, CAPTURE_ENDED);
    return NULL;
}

strata_error *capture_start(struct capture *capture, int connection)
{
    capture->connection = connection;
    if (capture->until)
        TRY(nettrace_stream_new((struct listener){classify, handle, capture}, &capture->decoder));
    capture->bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    int cause = capture->bell < 0 ? errno : pthread_create(&capture->thread, NULL, drain, capture);
    capture->is_running = !cause;
    return cause ? error_from_errno(cause, "cannot start recording") : NULL;
}

strata_error *capture_finish(struct capture *capture)
{
    if (capture->is_running) {
        shutdown(capture->connection, SHUT_RDWR);
        pthread_join(capture->thread, NULL);
        capture->is_running = false;
    }
    close_descriptor(&capture->connection);
    close_descriptor(&capture->bell);
    nettrace_stream_free(capture->decoder);
    strata_error *error = capture->error;
    if (capture->file >= 0 && close(capture->file) != 0)
        error = error_first(error, cannot_write(capture));
    if (capture->is_new && !capture->size)
        unlink(capture->path);
    capture->file = -1;
    capture->is_new = false;
    capture->decoder = NULL;
    capture->error = NULL;
    return error;
}
