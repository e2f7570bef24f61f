#include "tuner/cli/manual.h"

#include <stdio.h>

#include "base/version.h"

static const char opening[] =
    ".TH TUNER 1 \"\" \"tuner " TUNER_VERSION "\"\n"
    ".SH NAME\n"
    "tuner \\- find the fastest correct variant of a CUDA kernel\n"
    ".SH SYNOPSIS\n"
    ".B tuner\n"
    ".I COMMAND\n"
    ".RI [ ARGUMENT ]...\n"
    ".SH DESCRIPTION\n"
    "A family is a kernel with its tunable parameters. tuner compiles its variants, verifies and times them on a GPU,\n"
    "and keeps the winner for each shape and GPU model in a database.\n"
    ".PP\n"
    ".I FAMILY\n"
    "is a known name, or a family's folder or manifest. A shape is written batch=640,n=512.\n"
    ".SH COMMANDS\n";

static const char closing[] =
    ".SH ENVIRONMENT\n"
    ".TP\n.B TUNER_DB\nThe database. The default is tuner/tuner.db in the XDG data folder.\n"
    ".TP\n.B TUNER_CACHE\nThe folder for compiled kernels. The default is tuner in the XDG cache folder.\n"
    ".TP\n.B TUNER_PATH\nFolders that hold families, separated by colons.\n"
    ".TP\n.B CUDA_HOME\nThe toolkit whose NVRTC and CUPTI are used, before those of NVIDIA's wheels and the system.\n"
    ".SH EXIT STATUS\n"
    "0 when done, 1 on failure, 2 on wrong usage.\n"
    ".SH SEE ALSO\n"
    "The manual, in share/doc/tuner under the prefix of the installation.\n";

/* As text that roff takes literally, even at the start of a line. */
static void print_literally(const char *before, const char *string, const char *after) {
    printf("%s\\&", before);
    for (; *string; string++) {
        switch (*string) {
        case '\\':
            fputs("\\e", stdout);
            break;
        case '-':
            fputs("\\-", stdout);
            break;
        case '`':
            fputs("\\(ga", stdout);
            break;
        default:
            putchar(*string);
        }
    }
    fputs(after, stdout);
}

static void print_option(const option *row) {
    fputs(".TP\n", stdout);
    if (row->letter) {
        printf("\\fB\\-%c\\fR, ", row->letter);
    }
    print_literally("\\fB\\-\\-", row->name, "\\fR");
    if (row->value) {
        print_literally(" \\fI", row->value, "\\fR");
    }
    print_literally("\n", row->help, row->repeats ? " (may be repeated)\n" : "\n");
}

void manual_print(const command *const *commands, size_t count) {
    fputs(opening, stdout);
    for (size_t i = 0; i < count; i++) {
        print_literally(".SS tuner ", commands[i]->name, " ");
        print_literally("", commands[i]->operands ? commands[i]->operands : "", "\n");
        print_literally("", commands[i]->summary, ".\n");
        for (const option *row = commands[i]->options; row->name; row++) {
            print_option(row);
        }
    }
    fputs(closing, stdout);
}
