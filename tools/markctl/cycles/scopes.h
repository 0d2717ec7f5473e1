/* SPDX-License-Identifier: MIT */
/* Makes a cycle of each call of a scope. */
#ifndef MARKCTL_CYCLES_SCOPES_H
#define MARKCTL_CYCLES_SCOPES_H

#include "cycles/pacer.h"

struct scopes;

/* @entries is the history of the preload's ring. */
struct scopes *scopes_new(const struct pacing *pacing,
			  const struct history *entries);
void scopes_free(struct scopes *scopes);

/* Takes the entry at @position, which may be of any kind. */
void scopes_see(struct scopes *scopes, uint64_t position);

/* Judges the calls that have not returned. */
void scopes_finish(struct scopes *scopes);

#endif /* MARKCTL_CYCLES_SCOPES_H */
