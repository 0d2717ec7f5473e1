/* SPDX-License-Identifier: MIT */
/* What about a program's file would keep a preloaded library out of it. */
#ifndef MARKCTL_MONITOR_INSPECT_H
#define MARKCTL_MONITOR_INSPECT_H

/*
 * Returns why @path cannot be checked, such as "is statically linked", to be freed;
 * or NULL. A script is judged by its interpreter.
 */
char *inspect_program(const char *path);

/* These words join such a reason to the advice that follows it. */
#define INSPECT_UNCHECKED ", so markctl cannot check it; "

#endif /* MARKCTL_MONITOR_INSPECT_H */
