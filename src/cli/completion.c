/* Completions for bash and zsh. Each is a fixed script around a table of the commands. */
#include "base/text.h"
#include "cli/generate.h"

#define LIVE_PROCESSES "strata ps --format tsv 2>/dev/null | tail -n +2 | cut -f 1,2"

static bool is_keyword(struct bytes word)
{
    for (size_t i = 0; i < word.size; i++) {
        if ((word.data[i] < 'a' || word.data[i] > 'z') && word.data[i] != '-')
            return false;
    }
    return word.size;
}

/* The first list of three or more in a line of help, such as "text (default), tsv or csv". */
static void write_listed_words(struct buffer *out, const char *help)
{
    struct bytes rest = bytes_of(help), word, list[32];
    size_t count = 0;
    bool is_joined = false;
    while (count < COUNT_OF(list) && text_next_piece(&rest, ' ', &word)) {
        bool has_comma = text_ends_with_nocase(word, ",");
        word = text_without_suffix(text_without_suffix(word, ","), ";");
        if (bytes_are(word, "or") || bytes_are(word, "(default)")) {
            is_joined = has_comma || bytes_are(word, "or");
            continue;
        }
        if (!is_joined || !is_keyword(word)) {
            if (count >= 3)
                break;
            count = 0;
        }
        if (is_keyword(word))
            list[count++] = word;
        is_joined = has_comma;
    }
    for (size_t i = 0; count >= 3 && i < count; i++)
        buffer_printf(out, "%s%.*s", i ? " " : "", BYTES_ARGS(list[i]));
}

/* The values that an option's description spells out, separated by spaces. */
static void write_choices(struct buffer *out, const struct option *option)
{
    struct bytes rest = bytes_of(option->value), word;
    size_t count = 0;
    while (text_next_piece(&rest, '|', &word) && is_keyword(word))
        buffer_printf(out, "%s%.*s", count++ ? " " : "", BYTES_ARGS(word));
    if (!count)
        write_listed_words(out, option->help);
}

static bool takes_path(const struct option *option)
{
    return strstr(option->value, "FILE") || strstr(option->value, "DIR") ||
           strstr(option->value, "PATH") || option->flags & OPTION_READS;
}

static bool takes_live_process(const struct command *command, const struct option *option)
{
    return command->topic == TOPIC_RECORDING && strcmp(option->name, "process") == 0;
}

static const char bash_script[] =
    "\n"
    "_strata() {\n"
    "  local word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}\n"
    "  local name=${COMP_WORDS[1]} choices i\n"
    "  # Bash splits --option=value into three words.\n"
    "  if [[ $word == = ]]; then\n"
    "    word=\n"
    "  elif [[ $previous == = ]]; then\n"
    "    previous=${COMP_WORDS[COMP_CWORD - 2]}\n"
    "  fi\n"
    "  COMPREPLY=()\n"
    "  for ((i = 2; i < COMP_CWORD; i++)); do\n"
    "    if [[ ${COMP_WORDS[i]} == -- ]]; then\n"
    "      ((i + 1 < COMP_CWORD)) || mapfile -t COMPREPLY < <(compgen -c -- \"$word\")\n"
    "      return\n"
    "    fi\n"
    "  done\n"
    "  if ((COMP_CWORD == 1)); then\n"
    "    choices=\"$(_strata_commands | cut -d ' ' -f 1 | uniq) --help --version --generate\"\n"
    "  elif [[ $name == --generate ]]; then\n"
    "    choices='man bash zsh'\n"
    "  elif ((COMP_CWORD == 2)) && _strata_commands | grep -q -e \"^$name \"; then\n"
    "    choices=$(_strata_commands | grep -e \"^$name \" | cut -d ' ' -f 2)\n"
    "  else\n"
    "    _strata_commands | grep -qxF -e \"$name ${COMP_WORDS[2]}\" && name+=\" "
    "${COMP_WORDS[2]}\"\n"
    "    [[ $word == -* ]] && previous=-\n"
    "    choices=$(_strata_choices \"$name:$previous\")\n"
    "  fi\n"
    "  # A process may be called anything, so the choices are matched and never expanded.\n"
    "  while read -r i; do\n"
    "    [[ -n $i && $i == \"$word\"* ]] && COMPREPLY+=(\"$(printf %q \"$i\")\")\n"
    "  done < <(tr ' \\t' '\\n\\n' <<<\"$choices\")\n"
    "  return 0\n"
    "}\n"
    "\n"
    "complete -o default -F _strata strata\n";

static void write_bash_value(struct buffer *out, const struct command *command,
                             const struct option *option)
{
    struct buffer choices = {0};
    if (takes_live_process(command, option))
        buffer_text(&choices, "\"$(" LIVE_PROCESSES ")\"");
    else if (option->value && !takes_path(option))
        write_choices(&choices, option);
    if (choices.size) {
        buffer_printf(out, "  '%s:--%s'", command->name, option->name);
        if (option->letter)
            buffer_printf(out, " | '%s:-%c'", command->name, option->letter);
        buffer_printf(out, ") echo %s ;;\n", buffer_string(&choices));
    }
    buffer_free(&choices);
}

void write_bash_completion(struct buffer *out, const struct command *const *commands)
{
    buffer_text(out, "# bash completion for strata " STRATA_VERSION "\n\n"
                     "_strata_commands() {\n  printf '%s\\n'");
    for (const struct command *const *command = commands; *command; command++)
        buffer_printf(out, " '%s'", (*command)->name);
    buffer_text(out, "\n}\n\n# For COMMAND:- its options, and for COMMAND:OPTION the values.\n"
                     "_strata_choices() {\n  case $1 in\n");
    for (; *commands; commands++) {
        buffer_printf(out, "  '%s:-') echo --help", (*commands)->name);
        for (const struct option *const *group = (*commands)->options; *group; group++) {
            for (const struct option *option = *group; option->name; option++)
                buffer_printf(out, " --%s", option->name);
        }
        buffer_text(out, " ;;\n");
        for (const struct option *const *group = (*commands)->options; *group; group++) {
            for (const struct option *option = *group; option->name; option++)
                write_bash_value(out, *commands, option);
        }
    }
    buffer_text(out, "  esac\n}\n");
    buffer_text(out, bash_script);
}

static const char zsh_script[] =
    "_strata_processes() {\n"
    "  local -a found=(${(f)\"$(" LIVE_PROCESSES ")\"})\n"
    "  found=(${found/$'\\t'/:})\n"
    "  _describe process found\n"
    "}\n"
    "\n"
    "local name=$words[2]\n"
    "local -a below=(${${(M)subcommands:#$name *}#* })\n"
    "local -i length=$(( $#below ? 2 : 1 )) dashes=$words[(i)--]\n"
    "if (( dashes < CURRENT )); then\n"
    "  shift $dashes words\n"
    "  (( CURRENT -= dashes ))\n"
    "  _normal\n"
    "elif (( CURRENT == 2 )); then\n"
    "  local -aU first=(${subcommands:#[^:]# *} ${${(M)subcommands:#[^:]# *}%% *})\n"
    "  _describe command first\n"
    "  [[ $PREFIX != -* ]] || compadd -- --help --version --generate\n"
    "elif [[ $name == --generate ]]; then\n"
    "  compadd man bash zsh\n"
    "elif (( CURRENT == length + 1 )); then\n"
    "  _describe command below\n"
    "else\n"
    "  name=$words[2,length+1]\n"
    "  shift $length words\n"
    "  (( CURRENT -= length ))\n"
    "  _strata_arguments $name\n"
    "fi\n";

/* For the inside of single quotes. `specials` get a backslash. */
static void write_zsh_text(struct buffer *out, const char *text, const char *specials)
{
    for (; *text; text++) {
        if (strchr(specials, *text))
            buffer_char(out, '\\');
        if (*text == '\'')
            buffer_text(out, "'\\''");
        else
            buffer_char(out, *text);
    }
}

static void write_zsh_option(struct buffer *out, const struct command *command,
                             const struct option *option)
{
    buffer_printf(out, " \\\n    %s", option->flags & OPTION_REPEATS ? "'*'" : "");
    if (option->letter)
        buffer_printf(out, "{-%c%s,", option->letter, option->value ? "+" : "");
    buffer_printf(out, "--%s%s%s'[", option->name, option->value ? "=" : "",
                  option->letter ? "}" : "");
    write_zsh_text(out, option->help, "[]\\");
    buffer_char(out, ']');
    if (option->value) {
        buffer_char(out, ':');
        write_zsh_text(out, option->value, ":\\");
        if (takes_live_process(command, option)) {
            buffer_text(out, ":_strata_processes");
        } else if (takes_path(option)) {
            buffer_text(out, ":_files");
        } else {
            buffer_text(out, ":(");
            write_choices(out, option);
            buffer_char(out, ')');
        }
    }
    buffer_char(out, '\'');
}

void write_zsh_completion(struct buffer *out, const struct command *const *commands)
{
    buffer_text(out, "#compdef strata\n\nlocal -a subcommands=(\n");
    for (const struct command *const *command = commands; *command; command++) {
        buffer_printf(out, "  '%s:", (*command)->name);
        write_zsh_text(out, (*command)->summary, "");
        buffer_text(out, "'\n");
    }
    buffer_text(out, ")\n\n_strata_arguments() {\n  case $1 in\n");
    for (; *commands; commands++) {
        buffer_printf(out, "  '%s') _arguments '--help[show the options and examples]'",
                      (*commands)->name);
        for (const struct option *const *group = (*commands)->options; *group; group++) {
            for (const struct option *option = *group; option->name; option++)
                write_zsh_option(out, *commands, option);
        }
        buffer_text(out, (*commands)->topic == TOPIC_RECORDING ? " ;;\n" : " '*:file:_files' ;;\n");
    }
    buffer_text(out, "  esac\n}\n\n");
    buffer_text(out, zsh_script);
}
