/* SPDX-License-Identifier: MIT */
/* A run's loops, as JSON and back. Stacks are given by their numbers. */
#ifndef MARKCTL_SAVED_LOOPS_H
#define MARKCTL_SAVED_LOOPS_H

#include "saved/fields.h"

json_t *loops_write(const struct run *run, enum keys keys);

/* @loops may be NULL. Use nothing that was read before loops_check() passes. */
bool loops_read(struct run *run, const json_t *loops, GError **error);

/* Whether each number in the loops is in range. @run must have its stacks. */
bool loops_check(const struct run *run, GError **error);

#endif /* MARKCTL_SAVED_LOOPS_H */
