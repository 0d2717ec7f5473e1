/* SPDX-License-Identifier: MIT */
/* Works out what each entry of a history says about one thread. */
#ifndef MARKCTL_CYCLES_REPLAY_H
#define MARKCTL_CYCLES_REPLAY_H

#include "cycles/trail.h"

/* Moves @trail on by the entry at position @at, which may be about anyone. */
void replay_entry(struct trail *trail, uint64_t at);

#endif /* MARKCTL_CYCLES_REPLAY_H */
