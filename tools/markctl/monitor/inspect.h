/* SPDX-License-Identifier: MIT */
/* What about a program's file would keep a preloaded library out of it. */
#ifndef MARKCTL_MONITOR_INSPECT_H
#define MARKCTL_MONITOR_INSPECT_H

/* Such as "is statically linked", or NULL. A script is its interpreter. */
char *inspect_program(const char *path);

/* What stands between such a cause and its cure. */
#define INSPECT_UNCHECKED ", so markctl cannot check it; "

#endif /* MARKCTL_MONITOR_INSPECT_H */
