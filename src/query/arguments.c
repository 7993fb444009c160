/* Giving a query its arguments, and reading them back as typed values. */
#include <strings.h>

#include "base/text.h"
#include "query/query.h"

strata_error *query_add_operand(struct query *query, const char *operand)
{
    const char *copy = arena_strdup(&query->arena, operand);
    TRY(allocated(copy));
    return vec_push(&query->operands, copy);
}

static strata_error *unknown_option(const struct query *query, const char *dashes, const char *name)
{
    return error_usage("%s has no option %s%s; see `strata %s --help`", query->command->name,
                       dashes, name, query->command->name);
}

strata_error *query_set(struct query *query, const char *option, const char *value)
{
    struct argument argument = {command_option(query->command, option), ""};
    if (!argument.option)
        return unknown_option(query, "--", option);
    if (argument.option->value) {
        if (!value)
            return error_usage("--%s needs a value: %s", option, argument.option->value);
        argument.value = arena_strdup(&query->arena, value);
        TRY(allocated(argument.value));
    }
    return vec_push(&query->arguments, argument);
}

static const struct option *find_letter(const struct command *command, char letter)
{
    for (const struct option *const *group = command->options; *group; group++) {
        for (const struct option *option = *group; option->name; option++) {
            if (option->letter == letter)
                return option;
        }
    }
    return NULL;
}

/* Reads the option at `*words`, and moves on to its value if that is the next word. */
static strata_error *parse_option(struct query *query, const char *const **words)
{
    const char *word = **words, *attached;
    const struct option *option;
    if (word[1] == '-') {
        size_t size = strcspn(word + 2, "=");
        const char *name = arena_copy(&query->arena, word + 2, size);
        TRY(allocated(name));
        if (!(option = command_option(query->command, name)))
            return unknown_option(query, "--", name);
        attached = word[2 + size] ? word + 3 + size : NULL;
    } else {
        if (!(option = find_letter(query->command, word[1])))
            return unknown_option(query, "", word);
        attached = word[2] ? word + 2 : NULL;
    }
    if (!option->value && attached)
        return error_usage("--%s takes no value, but was given as %s", option->name, word);
    if (option->value && !attached && (*words)[1])
        attached = *++*words;
    return query_set(query, option->name, attached);
}

strata_error *query_parse(struct query *query, size_t count, const char *const *words)
{
    bool takes_options = true;
    for (const char *const *end = words + count; words < end; words++) {
        if (takes_options && strcmp(*words, "--") == 0) {
            takes_options = false;
            if (!query->command->takes_program)
                continue;
            query->program = words + 1;
            return words[1] ? NULL : error_usage("a program to run must follow --");
        }
        if (takes_options && (*words)[0] == '-' && (*words)[1])
            TRY(parse_option(query, &words));
        else
            TRY(query_add_operand(query, *words));
    }
    return NULL;
}

const char *query_next(const struct query *query, const char *option, size_t *position)
{
    while (*position < query->arguments.count) {
        const struct argument *argument = &query->arguments.items[(*position)++];
        if (strcmp(argument->option->name, option) == 0)
            return argument->value;
    }
    return NULL;
}

const char *query_text(const struct query *query, const char *option)
{
    const char *last = NULL, *value;
    for (size_t position = 0; (value = query_next(query, option, &position));)
        last = value;
    return last;
}

bool query_has(const struct query *query, const char *option)
{
    return query_text(query, option) != NULL;
}

strata_error *query_number(const struct query *query, const char *option, double *ret)
{
    const char *text = query_text(query, option);
    if (!text)
        return NULL;
    char *end;
    *ret = strtod(text, &end);
    if (end == text || *end || !isfinite(*ret))
        return error_usage("--%s needs a number such as 12.5, not '%s'", option, text);
    return NULL;
}

strata_error *query_count(const struct query *query, const char *option, uint64_t *ret)
{
    const char *text = query_text(query, option);
    if (text && !text_to_u64(bytes_of(text), ret))
        return error_usage("--%s needs a whole number, not '%s'", option, text);
    return NULL;
}

strata_error *query_choice(const struct query *query, const char *option,
                           const char *const *choices, unsigned *ret)
{
    const char *text = query_text(query, option);
    if (!text)
        return NULL;
    for (unsigned i = 0; choices[i]; i++) {
        if (strcasecmp(choices[i], text) == 0) {
            *ret = i;
            return NULL;
        }
    }
    struct buffer list = {0};
    for (size_t i = 0; choices[i]; i++)
        buffer_printf(&list, "%s%s", !i ? "" : choices[i + 1] ? ", " : " or ", choices[i]);
    strata_error *error = error_usage("--%s is %s, not '%s'", option, buffer_string(&list), text);
    buffer_free(&list);
    return error;
}
