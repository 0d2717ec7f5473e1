// SPDX-License-Identifier: GPL-2.0-only
/*
 * A seeded random walk over the whole interface, in several processes, while
 * this one kills them, moves their pages, reads sysfs, takes a CPU away and
 * tries to unload the module.
 * Runs on: 6.1 debug (6.12)
 */
#include <glob.h>
#include <sched.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "abi.h"
#include "kselftest_harness.h"
#include "seeded.h"
#include "walker.h"

#define NR_WALKERS 3
#define ROUND_OPERATIONS 25000
#define SPACING 250
#define ONLINE "/sys/devices/system/cpu/cpu1/online"

struct walk {
	uint64_t seed;
	struct walk_tally *tally;
	pid_t walkers[NR_WALKERS];
	unsigned int disturbances;
	unsigned int crashes;
};

static uint64_t operations(const struct walk *walk)
{
	return __atomic_load_n(&walk->tally->operations, __ATOMIC_RELAXED);
}

static bool failed(const struct walk *walk)
{
	return walk->crashes ||
	       __atomic_load_n(&walk->tally->failures, __ATOMIC_RELAXED);
}

static pid_t start_walker(struct walk *walk)
{
	uint64_t seed = seeded_next(&walk->seed);
	pid_t child = fork();

	if (!child)
		walker_run(seed, walk->tally);
	return child;
}

/* Orphans come here too. */
static void reap(struct walk *walk, int options)
{
	int status;
	pid_t pid;

	while ((pid = waitpid(-1, &status, options)) > 0) {
		walk->crashes += status && status != SIGKILL;
		for (int i = 0; i < NR_WALKERS; i++)
			if (walk->walkers[i] == pid)
				walk->walkers[i] = 0;
	}
}

static void read_sysfs(struct walk *walk)
{
	char text[4096];
	glob_t found;

	if (glob(MARKPOOL_SYSFS "/*/{*,profile/*,pools/*/*}",
		 GLOB_BRACE | GLOB_NOSORT, NULL, &found))
		return;
	for (int i = 0; i < 100; i++)
		read_file(found.gl_pathv[seeded_below(&walk->seed,
						      found.gl_pathc)],
			  text, sizeof(text));
	globfree(&found);
}

/* Keeps the number of directories small, and races with their readers. */
static void discard_profiles(void)
{
	glob_t found;

	if (glob(MARKPOOL_SYSFS "/*/profile/discard", 0, NULL, &found))
		return;
	for (size_t i = 0; i < found.gl_pathc; i++)
		write_file(found.gl_pathv[i], "1");
	globfree(&found);
}

/* From node to node where the guest has two; otherwise by compaction. */
static int move_pages_of(struct walk *walk, pid_t pid)
{
	unsigned long from = 1 + seeded_below(&walk->seed, 2), to = from ^ 3;

	if (access("/sys/devices/system/node/node1", F_OK))
		return write_file("/proc/sys/vm/compact_memory", "1");
	/* The process may be ending. */
	syscall(SYS_migrate_pages, pid, 8, &from, &to);
	return 0;
}

/*
 * Linux 6.12's scheduler now and then warns in task_non_contending() as it stops
 * a dying CPU's fair server, so only 6.1 loses a CPU.
 */
static int cycle_cpu(void)
{
	if (!access("/sys/kernel/debug/sched/fair_server", F_OK))
		return 0;
	return write_file(ONLINE, "0") ?: write_file(ONLINE, "1");
}

static int disturb(struct walk *walk)
{
	pid_t victim = walk->walkers[seeded_below(&walk->seed, NR_WALKERS)];

	switch (walk->disturbances++ % 6) {
	case 0:
		read_sysfs(walk);
		return 0;
	case 1:
		return cycle_cpu();
	case 2:
		return result(kill(victim, SIGKILL));
	case 3:
		discard_profiles();
		return 0;
	default:
		return move_pages_of(walk, victim);
	}
}

static int run_round(struct walk *walk, uint64_t count)
{
	uint64_t end = operations(walk) + count;
	int err = 0;

	while (operations(walk) < end && !failed(walk) && !err) {
		/* Tied to the count, so that a slow guest does no more of it. */
		bool due = operations(walk) / SPACING > walk->disturbances;

		reap(walk, WNOHANG);
		for (int i = 0; i < NR_WALKERS; i++)
			if (!walk->walkers[i])
				walk->walkers[i] = start_walker(walk);
		if (due)
			err = disturb(walk);
		else
			usleep(10000);
	}
	return err;
}

/* The module goes at the first moment that the dying processes allow. */
static int end_round(struct walk *walk)
{
	int err;

	for (int i = 0; i < NR_WALKERS; i++)
		if (walk->walkers[i] > 0)
			kill(walk->walkers[i], SIGKILL);
	while ((err = module_unload()) == -EWOULDBLOCK)
		sched_yield();
	reap(walk, 0);
	return err ?: module_load();
}

FIXTURE(random_walk){};

FIXTURE_SETUP(random_walk)
{
	ASSERT_EQ(0, prctl(PR_SET_CHILD_SUBREAPER, 1));
	/* This keeps the user's counter alive while no walker is. */
	ASSERT_EQ(0, become_charged());
}

FIXTURE_TEARDOWN(random_walk)
{
	write_file(ONLINE, "1");
}

TEST_F(random_walk, model_agrees_and_nothing_is_left)
{
	bool slow = !strcmp(getenv("GUEST_KERNEL") ?: "", "debug");
	uint64_t total = (slow ? 1500 : 10000) * seeded_rounds(1, 5);
	struct walk walk = { .seed = 1,
			     .tally = map_shared(sizeof(*walk.tally)) };
	long pins = pinned_pages();

	while (operations(&walk) < total) {
		uint64_t left = total - operations(&walk);

		EXPECT_EQ(0, run_round(&walk, MIN(left, ROUND_OPERATIONS)));
		ASSERT_EQ(0, end_round(&walk));
		ASSERT_FALSE(failed(&walk));
		ASSERT_EQ(0, charged_bytes());
		ASSERT_EQ(pins, pinned_pages());
		TH_LOG("%ju operations", (uintmax_t)operations(&walk));
	}
}

TEST_HARNESS_MAIN
