/* SPDX-License-Identifier: MIT */
/* The saved run. Documentation/saved-run.rst describes the file. */
#ifndef MARKCTL_SAVED_H
#define MARKCTL_SAVED_H

#include "model.h"

/* Whether @path looks writable, to learn before a long run rather than after. */
bool saved_check_path(const char *path, GError **error);

/* Replaces the file at @path whole, or leaves it as it was. */
bool saved_write(const struct run *run, const char *path, GError **error);

#endif /* MARKCTL_SAVED_H */
