/* SPDX-License-Identifier: MIT */
/* All of a run but its stacks and samples, as JSON and back. */
#ifndef MARKCTL_SAVED_DESCRIPTION_H
#define MARKCTL_SAVED_DESCRIPTION_H

#include "saved/fields.h"

/* The version of the JSON of `show` and `stat`. It rises if a key changes meaning. */
#define JSON_VERSION 1

/* Its "processes" and "loops" are in the order of the run's. */
json_t *description_write(const struct run *run, enum keys in_loops);

json_t *description_write_pools(const struct process *process);

/* Ignores keys that it does not know, and takes missing ones as not known. */
bool description_read(struct run *run, json_t *description, GError **error);

#endif /* MARKCTL_SAVED_DESCRIPTION_H */
