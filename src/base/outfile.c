#include "base/outfile.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static strata_error *failure(const struct outfile *file)
{
    return error_from_errno(errno, "cannot write %s", file->path ? file->path : "standard output");
}

static strata_error *write_all(void *context, struct bytes contents)
{
    struct outfile *file = context;
    for (size_t done = 0; done < contents.size;) {
        ssize_t size = write(file->descriptor, contents.data + done, contents.size - done);
        if (size >= 0)
            done += (size_t)size;
        else if (errno != EINTR)
            return failure(file);
    }
    return NULL;
}

static strata_error *open_temporary(struct outfile *file)
{
    if (asprintf(&file->temporary, "%s.%ld.partial", file->path, (long)gettid()) < 0) {
        file->temporary = NULL;
        return error_no_memory();
    }
    char *folder = strdup(file->path);
    TRY(allocated(folder));
    if (access("/proc/self/fd", X_OK) == 0)
        file->descriptor = open(dirname(folder), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
    free(folder);
    file->is_unnamed = file->descriptor >= 0;
    if (!file->is_unnamed)
        file->descriptor = open(file->temporary, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666);
    return file->descriptor < 0 ? failure(file) : NULL;
}

strata_error *outfile_open(struct outfile *file, const char *path)
{
    *file = (struct outfile){.buffer = {.drain = write_all, .context = file}, .descriptor = -1};
    if (!path || strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0) {
        file->descriptor = STDOUT_FILENO;
        return NULL;
    }
    struct stat status;
    bool exists = stat(path, &status) == 0;
    bool is_special = exists && !S_ISREG(status.st_mode);
    /* Through a symbolic link, replace the file and keep the link. */
    file->path = exists && !is_special ? realpath(path, NULL) : strdup(path);
    if (!file->path)
        return error_from_errno(errno, "cannot write %s", path);
    if (!is_special) {
        TRY(open_temporary(file));
        return exists && fchmod(file->descriptor, status.st_mode & 0777) != 0 ? failure(file)
                                                                              : NULL;
    }
    file->descriptor = open(path, O_WRONLY | O_CLOEXEC);
    return file->descriptor < 0 ? failure(file) : NULL;
}

strata_error *outfile_commit(struct outfile *file)
{
    TRY(buffer_flush(&file->buffer));
    if (!file->temporary)
        return NULL;
    if (file->is_unnamed) {
        char self[32];
        snprintf(self, sizeof self, "/proc/self/fd/%d", file->descriptor);
        if (linkat(AT_FDCWD, self, AT_FDCWD, file->temporary, AT_SYMLINK_FOLLOW) != 0)
            return failure(file);
        file->is_unnamed = false;
    }
    if (rename(file->temporary, file->path) != 0)
        return failure(file);
    free(file->temporary);
    file->temporary = NULL;
    return NULL;
}

void outfile_close(struct outfile *file)
{
    if (file->path && file->descriptor >= 0) {
        close(file->descriptor);
        if (file->temporary && !file->is_unnamed)
            unlink(file->temporary);
    }
    free(file->path);
    free(file->temporary);
    buffer_free(&file->buffer);
    *file = (struct outfile){.descriptor = -1};
}
