/* SPDX-License-Identifier: MIT */
/* The saved run. Documentation/saved-run.rst describes the file. */
#ifndef MARKCTL_SAVED_SAVED_H
#define MARKCTL_SAVED_SAVED_H

#include "model.h"
#include "output.h"

GString *saved_encode(const struct run *run);

/* Replaces the file at @path whole, or leaves it as it was. */
bool saved_write(const struct run *run, const char *path, GError **error);

/* Whether a file that starts with @head is meant to be a saved run. */
bool saved_recognise(const GString *head);

/* Fills in @run, which is new. After a failure it is fit only to be freed. */
bool saved_read(struct run *run, const GString *file, GError **error);

#endif /* MARKCTL_SAVED_SAVED_H */
