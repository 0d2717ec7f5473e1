/* SPDX-License-Identifier: MIT */
/* Allow files: the functions and libraries whose late events are accepted. */
#ifndef MARKCTL_JUDGE_ALLOW_H
#define MARKCTL_JUDGE_ALLOW_H

#include "model.h"

struct allow_list;

struct allow_list *allow_new(void);
void allow_free(struct allow_list *list);

/* Adds the patterns in the file at @path. */
bool allow_read(struct allow_list *list, const char *path, GError **error);

/* Moves what matches to PHASE_ALLOWED, and notes patterns that hid nothing. */
void allow_apply(const struct allow_list *list, struct run *run);

#endif /* MARKCTL_JUDGE_ALLOW_H */
