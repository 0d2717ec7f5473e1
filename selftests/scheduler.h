/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A seeded scheduler for lock-free code. One thread runs at a time, and may be
 * stopped wherever it calls scheduler_step(). A seed replays exactly.
 *
 * Build the code under test with that call before each of its atomic steps, and
 * link the test with scheduler.o.
 */
#ifndef SELFTESTS_SCHEDULER_H
#define SELFTESTS_SCHEDULER_H

#include <stdbool.h>
#include <stdint.h>

#define SCHEDULER_WORKERS_MAX 16

/**
 * struct schedule - One run
 * @random: The state of the generator of seeded.h that makes every choice.
 * @workers: How many threads to start.
 * @work: What each does. Its key destructors are scheduled too, if their keys
 *	were made by constructors that have a priority.
 * @stall_within: Unless this is 0, worker 0 stops at one of its first so many
 *	steps, until all the others have ended.
 * @holds_lock: Optional. While it is true, no other worker gets a turn.
 * @interlude: Optional. The main thread calls it with the workers stopped at some
 *	step, until it returns false.
 * @interlude_odds: That happens at one step in so many.
 */
struct schedule {
	uint64_t *random;
	int workers;
	void (*work)(int worker);
	uint64_t stall_within;
	bool (*holds_lock)(void);
	bool (*interlude)(void);
	uint64_t interlude_odds;
};

/* Returns when every worker has ended. */
void scheduler_run(const struct schedule *schedule);

void scheduler_step(void);

/* In an interlude: lets the workers run on to where the next one would be. */
void scheduler_resume(void);

/*
 * For a race that is written out by hand. Until it is set to NULL, @script runs at
 * each step of the calling thread, and plays all other threads.
 */
void scheduler_set_script(void (*script)(void));

#endif /* SELFTESTS_SCHEDULER_H */
