#include <stdio.h>
#include <string.h>

#include "base/chars.h"
#include "tuner/cli/manual.h"

/* With no suggestion, `-o default` completes the names of files. */
static const char opening[] = "# Completes tuner's commands in bash. Written by `tuner --completion`.\n"
                              "_tuner() {\n"
                              "    local program=$1 word=$2 previous=$3 options='' words=''\n"
                              "    [[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}\n"
                              "    case ${COMP_WORDS[1]} in\n";

static const char closing[] = "    [[ $word != -* ]] || words=\"$options --help\"\n"
                              "    if [[ $words == FAMILY ]]; then\n"
                              "        words=$(\"$program\" list 2>/dev/null | grep -oE '^[A-Za-z0-9_]+')\n"
                              "    fi\n"
                              "    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$word\")\n"
                              "}\n"
                              "complete -o default -F _tuner tuner\n";

/* What help calls a value tells how to complete it: FAMILY, or choices such as cold|warm. */
static void print_words(const char *value) {
    bool has_choices = value && strchr(value, '|');
    printf("words='%s", value && string_starts_with(value + (*value == '['), "FAMILY") ? "FAMILY" : "");
    for (; has_choices && *value; value++) {
        putchar(string_word_length(value) > 0 || *value == '-' ? *value : ' ');
    }
    fputs("' ;;\n", stdout);
}

static void print_command(const command *command) {
    printf("    %s)\n        options='", command->name);
    for (const option *row = command->options; row->name; row++) {
        printf("%s--%s", row > command->options ? " " : "", row->name);
    }

    fputs("'\n        case $previous in\n", stdout);
    for (const option *row = command->options; row->name; row++) {
        if (row->value) {
            char letter[] = {'-', row->letter, '|', '\0'};
            printf("        %s--%s) ", row->letter ? letter : "", row->name);
            print_words(row->value);
        }
    }
    fputs("        *) ", stdout);
    print_words(command->operands);
    fputs("        esac\n        ;;\n", stdout);
}

void completion_print(const command *const *commands, size_t count) {
    fputs(opening, stdout);
    for (size_t i = 0; i < count; i++) {
        print_command(commands[i]);
    }

    fputs(
        "    esac\n    if ((COMP_CWORD == 1)) || [[ $previous == help ]]; then\n        options=--version words='help",
        stdout);
    for (size_t i = 0; i < count; i++) {
        printf(" %s", commands[i]->name);
    }
    printf("'\n    fi\n%s", closing);
}
