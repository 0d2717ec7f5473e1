/* SPDX-License-Identifier: MIT */
/* The commands that main() chooses among. */
#ifndef MARKCTL_CMD_COMMANDS_H
#define MARKCTL_CMD_COMMANDS_H

#include "cli.h"

extern const struct command run_command;
extern const struct command exec_command;
extern const struct command attach_command;
extern const struct command show_command;
extern const struct command stat_command;
extern const struct command seal_command;
extern const struct command check_command;

#endif /* MARKCTL_CMD_COMMANDS_H */
