/* The man page and the bash completion, written from the commands' own tables. */
#ifndef TUNER_CLI_MANUAL_H
#define TUNER_CLI_MANUAL_H

#include "tuner/cli/command.h"

void manual_print(const command *const *commands, size_t count);
void completion_print(const command *const *commands, size_t count);

#endif
