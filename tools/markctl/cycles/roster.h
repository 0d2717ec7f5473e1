/* SPDX-License-Identifier: MIT */
/* A set of threads, in bounded memory. */
#ifndef MARKCTL_CYCLES_ROSTER_H
#define MARKCTL_CYCLES_ROSTER_H

#include "cycles/catalog.h"

struct roster;

struct roster *roster_new(struct catalog *catalog);
void roster_free(struct roster *roster);

void roster_add(struct roster *roster, const struct markpool_activity *who);

/*
 * Whether it has the thread that knows itself as @tid. Threads often share a name,
 * so @name, which is a text of the run's, counts only if @tid is 0.
 */
bool roster_has(const struct roster *roster, uint32_t tid, const char *name);

#endif /* MARKCTL_CYCLES_ROSTER_H */
