#include "cli/help.h"

#include "base/text.h"

static bool print_topic(FILE *out, enum command_topic topic, const char *prefix)
{
    static const char *const titles[] = {
        [TOPIC_OVERVIEW] = "What is in a file",    [TOPIC_STACKS] = "Where time and memory went",
        [TOPIC_EVENTS] = "Events and budgets",     [TOPIC_HEAPS] = "What keeps memory alive",
        [TOPIC_RECORDING] = "Live .NET processes",
    };
    const struct command *const *lists[] = {all_commands, terminal_commands};
    bool has_any = false;
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        for (const struct command *const *command = lists[i]; *command; command++) {
            if ((*command)->topic != topic || !bytes_start_with(bytes_of((*command)->name), prefix))
                continue;
            if (!has_any)
                fprintf(out, "\n%s:\n", titles[topic]);
            has_any = true;
            fprintf(out, "  %-20s%s\n", (*command)->name, (*command)->summary);
        }
    }
    return has_any;
}

bool print_command_list(FILE *out, const char *prefix)
{
    bool has_any = false;
    for (enum command_topic topic = TOPIC_OVERVIEW; topic <= TOPIC_RECORDING; topic++)
        has_any |= print_topic(out, topic, prefix);
    return has_any;
}

void print_overview(FILE *out)
{
    fputs("strata analyses profiler traces and heap dumps.\n\n"
          "Usage: strata COMMAND [OPTIONS] FILE\n",
          out);
    print_command_list(out, "");
    fputs("\nFILE may be compressed, a zip, a folder, or - for standard input.\n"
          "`strata COMMAND --help` gives a command's options and examples.\n"
          "`strata --generate man|bash|zsh` writes the manual page or completions.\n\n"
          "Examples:\n"
          "  strata top app.nettrace\n"
          "  strata flame PerfViewData.etl.zip -p MyApp -o flame.svg\n",
          out);
}

static void print_option(FILE *out, const struct option *option)
{
    enum { HELP_COLUMN = 28 };
    int width = option->letter ? fprintf(out, "  -%c, ", option->letter) : fprintf(out, "      ");
    width += fprintf(out, "--%s %s", option->name, option->value ? option->value : "");
    if (width >= HELP_COLUMN) {
        fputc('\n', out);
        width = 0;
    }
    fprintf(out, "%*s%s\n", HELP_COLUMN - width, "", option->help);
}

void print_command_help(FILE *out, const struct command *command)
{
    fprintf(out, "strata %s: %s\n\nUsage: strata %s [OPTIONS] %s\n", command->name,
            command->summary, command->name, command->operands);
    if (command->details)
        fprintf(out, "\n%s", command->details);
    fputs("\nOptions:\n", out);
    for (const struct option *const *group = command->options; *group; group++) {
        for (const struct option *option = *group; option->name; option++)
            print_option(out, option);
    }
    fputs("\nExamples:\n", out);
    struct bytes rest = bytes_of(command->examples), line;
    while (text_next_line(&rest, &line))
        fprintf(out, "  %.*s\n", BYTES_ARGS(line));
}
