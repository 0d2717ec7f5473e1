// SPDX-License-Identifier: GPL-2.0-only
/*
 * Threads that become real-time at the same moment all have their locks checked.
 * Runs on: host
 */
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#include "kselftest_harness.h"
#include "run/protocol.h"

#define RACE_NS 1000000000

static const struct run_plan plan = { .forbidden = 1U << RUN_LOCK,
				      .when = WHEN_TIME };
static struct run_record *record;
static _Atomic unsigned long begun, ended;
static uint32_t rivals_slot;

static void await(const _Atomic unsigned long *count, unsigned long round)
{
	for (int spins = 0; *count < round; spins++)
		if (spins > 10000)
			sched_yield();
}

static void dawdle(unsigned long steps)
{
	for (volatile unsigned long step = 0; step < steps; step++)
		;
}

static void promote(uint32_t slot)
{
	record->threads[slot].sched = run_sched(SCHED_FIFO, 80);
	run_thread_review(record, &plan, slot, false, 1);
}

static void *rival(void *unused)
{
	for (unsigned long round = 1;; round++) {
		await(&begun, round);
		dawdle(round % 199);
		promote(rivals_slot);
		ended = round;
	}
	return NULL;
}

static bool is_checked(uint32_t slot)
{
	const struct run_thread *thread = &record->threads[slot];

	return thread->rank & ROLE_WAITS &&
	       record->slots.threads[slot].realtime &&
	       thread->ranked <=
		       record->processes[0].lock_epoch / RUN_RANK_EPOCH;
}

/* Whether @step for slot 1, and a promotion of @slot, always leave both checked. */
static bool race(void (*step)(uint32_t slot), uint32_t slot)
{
	uint64_t end = run_now_ns() + RACE_NS;
	pthread_t other;

	record = calloc(1, sizeof(*record));
	rivals_slot = slot;
	if (!record || pthread_create(&other, NULL, rival, NULL))
		return false;
	for (unsigned long round = 1; round < 1000000 && run_now_ns() < end;
	     round++) {
		memset(record->threads, 0, 3 * sizeof(*record->threads));
		begun = round;
		dawdle(round % 293);
		step(1);
		await(&ended, round);
		if (!is_checked(1) || !is_checked(slot))
			return false;
	}
	return true;
}

static void start(uint32_t slot)
{
	run_thread_review(record, &plan, slot, false, 1);
}

TEST(two_threads_ask_for_a_priority_at_once)
{
	EXPECT_TRUE(race(promote, 2));
}

TEST(a_creator_gives_a_priority_as_its_thread_starts)
{
	EXPECT_TRUE(race(start, 1));
}

TEST_HARNESS_MAIN
