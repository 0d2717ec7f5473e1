/* SPDX-License-Identifier: GPL-2.0-only */
/* One process of the random walk. */
#ifndef SELFTESTS_WALKER_H
#define SELFTESTS_WALKER_H

#include <stdint.h>

/* Shared by all the processes. */
struct walk_tally {
	uint64_t operations;
	uint64_t failures;
};

/* Walks in several threads until one of them exits or executes a program. */
_Noreturn void walker_run(uint64_t seed, struct walk_tally *tally);

#endif /* SELFTESTS_WALKER_H */
