#include "query/workspace.h"

strata_error *workspace_open(struct workspace *workspace, const char *path, const struct work *work,
                             struct strata_file **ret)
{
    for (size_t i = 0; i < workspace->files.count; i++) {
        *ret = workspace->files.items[i];
        if (strcmp((*ret)->source.path, path) == 0)
            return NULL;
    }
    if (workspace->is_sealed)
        return error_usage("%s is not one of the opened files", path);
    TRY(vec_reserve(&workspace->files, 1));
    TRY(file_open(path, work, ret));
    workspace->files.items[workspace->files.count++] = *ret;
    return NULL;
}

void workspace_drop(struct workspace *workspace, struct strata_file *file)
{
    for (size_t i = 0; !workspace->is_sealed && i < workspace->files.count; i++) {
        if (workspace->files.items[i] == file) {
            workspace->files.items[i] = workspace->files.items[--workspace->files.count];
            file_close(file);
            return;
        }
    }
}

void workspace_free(struct workspace *workspace)
{
    for (size_t i = 0; i < workspace->files.count; i++)
        file_close(workspace->files.items[i]);
    vec_free(&workspace->files);
}
