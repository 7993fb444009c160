/* Commands and their options, as data. The command line, the server, SQL and the C API all run
 * the same ones, so a figure has one source.
 *
 * Each file src/commands/NAME.c defines `const struct command NAME_command`; the build lists
 * them. Commands that only make sense in a terminal are in src/cli/commands, in the same way. */
#ifndef STRATA_QUERY_COMMAND_H
#define STRATA_QUERY_COMMAND_H

#include "base/error.h"

enum option_flags {
    OPTION_REPEATS = 1, /* every use counts; otherwise the last one does */
    OPTION_LOCAL = 2,   /* names a file or a host, so a server's client may not give it */
    OPTION_READS = 4,   /* its value is an input file, which -o may not replace */
};

/* A group of options is an array that ends with a zeroed one. */
struct option {
    const char *name;  /* without the dashes */
    char letter;       /* or 0 */
    const char *value; /* what help calls its value; NULL for a switch */
    const char *help;
    unsigned flags;
};

#define OPTION_GROUPS(...) ((const struct option *const[]){__VA_ARGS__, NULL})

/* --output, --strict and --jobs: every command in src/commands has them. */
extern const struct option common_options[];
/* --format, --rows, --skip, --sort and --reverse: for commands whose result is a table. */
extern const struct option table_options[];

enum command_topic { TOPIC_OVERVIEW, TOPIC_STACKS, TOPIC_EVENTS, TOPIC_HEAPS, TOPIC_RECORDING };

/* What a file must offer for a command to apply to it; `strata info` lists those that do. */
enum command_needs {
    NEEDS_PROFILE = 1,
    NEEDS_EVENTS = 2,
    NEEDS_HEAP = 4,
    NEEDS_COLLECTIONS = 8,
    NEEDS_COMPILATIONS = 16,
};

struct query;
struct strata_file;

struct command {
    const char *name;     /* "top", "heap types" */
    const char *operands; /* for help: "NAME FILE..." */
    unsigned least_operands, most_operands;
    enum command_topic topic;
    const char *summary;  /* one short line */
    const char *details;  /* lines of at most 80 columns, each ending in a newline; may be NULL */
    const char *examples; /* likewise; each line is a whole command */
    const struct option *const *options;
    unsigned needs;                                  /* any one of these; 0 for any file */
    bool (*applies)(const struct strata_file *file); /* a further test; may be NULL */
    bool takes_program;                              /* what follows "--" is a program to run */
    strata_error *(*run)(struct query *query);
};

enum { ANY_NUMBER = 1 << 30 };

/* Ends with NULL. */
extern const struct command *const all_commands[];

/* The command whose name is the first one or two of `words`, or NULL. */
const struct command *command_find(const struct command *const *commands, size_t count,
                                   const char *const *words, size_t *words_used);
/* NULL if it has none of that name. */
const struct option *command_option(const struct command *command, const char *name);

#endif
