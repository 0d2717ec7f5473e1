// SPDX-License-Identifier: GPL-2.0-only
/*
 * One process of the random walk. Each thread has pools of its own, whose every
 * result the model predicts. One more pool is fought over by all the threads;
 * there, and for the profile, any documented result will do.
 */
#include "walker.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>

#include "abi.h"
#include "model.h"
#include "seeded.h"

#define NR_THREADS 3
#define NR_MODELS 3

/* Far from where the kernel puts mappings, so that a hole stays a hole. */
#define AREA ((char *)(1UL << 36))
#define CONTESTED (AREA - PAGES(2 * MODEL_SPAN))

#define BIT(err) (1ULL << (err))

struct walker {
	uint64_t seed;
	struct model models[NR_MODELS];
};

static struct walk_tally *tally;
static uint64_t process_seed;
/* All zeroes: every thread is checked. */
static struct markpool_slots *slots;
/* The threads race to give it a pool, to map that, and to replace it. */
static int contested_fd;

static void fail(const char *what)
{
	dprintf(STDOUT_FILENO, "# seed %ju: %s\n", (uintmax_t)process_seed,
		what);
	__atomic_add_fetch(&tally->failures, 1, __ATOMIC_RELAXED);
	_exit(1);
}

static void allow(const char *what, int err, uint64_t errnos)
{
	char text[64];

	if (!err || (err < 0 && err > -64 && (errnos & BIT(-err))))
		return;
	snprintf(text, sizeof(text), "%s gave %d", what, err);
	fail(text);
}

static void step_model(struct walker *walker)
{
	uint64_t index = seeded_below(&walker->seed, NR_MODELS);
	const char *difference =
		model_step(&walker->models[index], &walker->seed);

	if (difference)
		fail(difference);
}

static void contest_creation(uint64_t *seed)
{
	int fd;

	if (!seeded_below(seed, 2)) {
		fd = abi_open();
		allow("dup2", dup2(fd, contested_fd) < 0, 0);
		close(fd);
	}
	allow("create",
	      CALL(contested_fd, CREATE, create, .bytes = PAGES(MODEL_PAGES)),
	      BIT(EBUSY));
	if (!pool_map(contested_fd, PAGES(MODEL_PAGES), CONTESTED))
		allow("mmap", -errno, BIT(EBUSY) | BIT(ENXIO) | BIT(EPERM));
}

static void contest_mapping(uint64_t *seed, char *start, size_t bytes)
{
	static const int advice[] = { MADV_DONTNEED, MADV_DONTNEED_LOCKED,
				      MADV_PAGEOUT, MADV_DONTFORK };

	switch (seeded_below(seed, 6)) {
	case 0:
		allow("munmap", result(munmap(start, bytes)), 0);
		break;
	case 1:
		allow("mprotect",
		      result(mprotect(CONTESTED, PAGES(MODEL_PAGES),
				      seeded_below(seed, 4))),
		      BIT(ENOMEM) | BIT(EPERM));
		break;
	case 2:
		allow("madvise",
		      result(madvise(start, bytes,
				     advice[seeded_below(seed, 4)])),
		      BIT(ENOMEM) | BIT(EINVAL));
		break;
	case 3:
		if (mremap(start, PAGES(1), bytes, MREMAP_MAYMOVE) ==
		    MAP_FAILED)
			allow("mremap", -errno, BIT(EFAULT) | BIT(EINVAL));
		break;
	case 4:
		allow("munlock", result(munlock(start, bytes)), BIT(ENOMEM));
		break;
	default:
		try_write(start, 1);
	}
}

static void step_contested(struct walker *walker)
{
	uint64_t *seed = &walker->seed;
	size_t offset = PAGES(seeded_below(seed, MODEL_PAGES));
	size_t bytes = PAGES(1 + seeded_below(seed, MODEL_PAGES));
	char *start = CONTESTED + offset;

	switch (seeded_below(seed, 6)) {
	case 0:
		contest_creation(seed);
		break;
	case 1:
		allow("commit", pool_commit(start),
		      BIT(ENOENT) | BIT(EBUSY) | BIT(EFAULT) | BIT(EPERM));
		break;
	case 2:
		allow("seal",
		      pool_seal(start, 1 + seeded_below(seed, 3), offset,
				PAGES(seeded_below(seed, 2))),
		      BIT(ENOENT) | BIT(ENXIO) | BIT(EFAULT) | BIT(EBUSY) |
			      BIT(EPERM));
		break;
	default:
		contest_mapping(seed, start, bytes);
	}
}

static void step_profile(struct walker *walker)
{
	static char buffer[1 << 14];
	uint64_t *seed = &walker->seed;
	uint32_t index = seeded_below(seed, 3);

	switch (seeded_below(seed, 6)) {
	case 0:
		allow("start",
		      CALL(-1, PROFILE_START, profile_start,
			   .hz = 1 + seeded_size(seed, 9),
			   .nodes = MARKPOOL_MIN_NODES << index),
		      BIT(EBUSY));
		break;
	case 1:
		allow("stop", CALL(-1, PROFILE_STOP, profile_stop),
		      BIT(ENOENT));
		break;
	case 2:
		allow("read",
		      CALL(-1, PROFILE_READ, profile_read,
			   .buffer = (uintptr_t)buffer,
			   .bytes = sizeof(buffer)),
		      BIT(ENOENT));
		break;
	case 3:
		allow("add", object_add(index), BIT(EEXIST) | BIT(EINVAL));
		break;
	case 4:
		/* Wrong tables over the code that is running. */
		allow("place",
		      CALL(-1, OBJECT_PLACE, object_place, .index = index,
			   .start = (uintptr_t)walker_run -
				    seeded_size(seed, 16)),
		      BIT(ENOENT));
		break;
	default:
		allow("watch",
		      CALL(-1, WATCH, watch, .tid = index ? gettid() : 0,
			   .phase = seeded_below(seed,
						 MARKPOOL_PHASE_IGNORED + 1)),
		      0);
	}
}

static void step_seal_process(struct walker *walker)
{
	allow("process seal",
	      CALL(-1, SEAL_PROCESS, seal_process,
		   .flags = seeded_below(&walker->seed, 2),
		   .thread_stack_bytes = seeded_size(&walker->seed, 16)),
	      0);
}

/* Keeps a recorder that monitors may join, and now and then makes another. */
static int some_recorder(uint64_t *seed)
{
	static __thread int recorder = -1;

	if (recorder >= 0 && seeded_below(seed, 4))
		return recorder;
	close(recorder);
	recorder = CALL(-1, RECORDER, recorder,
			.entries = MARKPOOL_RING_MIN_ENTRIES
				   << seeded_below(seed, 4));
	allow("recorder", recorder < 0 ? recorder : 0, BIT(ENOSPC));
	return recorder;
}

/* A child of the walk has one thread, and so can be monitored. */
static void step_attach(struct walker *walker)
{
	static __thread int target = -1;
	uint64_t *seed = &walker->seed;
	/* Through fork(), the descriptor may be that of a parent that has ended. */
	const uint64_t gone = BIT(ESRCH);
	int recorder = seeded_below(seed, 2) ? some_recorder(seed) : -1;

	if (target < 0 || seeded_below(seed, 2)) {
		close(target);
		target = attach_to(getpid());
		allow("attach", target < 0 ? target : 0, 0);
	}
	if (seeded_below(seed, 4))
		allow("monitor",
		      CALL(target, MONITOR, monitor, .slots = (uintptr_t)slots,
			   .flags =
				   seeded_below(seed, 4) *
					   MARKPOOL_MONITOR_SYSCALLS |
				   (recorder < 0 ? 0 : MARKPOOL_MONITOR_RECORD),
			   .recorder_fd = recorder,
			   .view = (uintptr_t)CONTESTED,
			   .local_offset = -(int64_t)seeded_size(seed, 8)),
		      gone | BIT(EBUSY) | BIT(ENOSPC));
	else
		allow("target's seal", CALL(target, SEAL_PROCESS, seal_process),
		      gone);
}

/* One thread alone does this, or the address could be in use again. */
static void step_unmap_anchor(struct walker *walker)
{
	char *anchor = gettid() == getpid() ? anchor_page() : NULL;

	if (anchor)
		allow("munmap", result(munmap(anchor, PAGES(1))), 0);
}

static void *do_nothing(void *arg)
{
	return arg;
}

static void start_thread(void *(*run)(void *), void *arg)
{
	pthread_attr_t attr;
	pthread_t thread;

	pthread_attr_init(&attr);
	pthread_attr_setstacksize(&attr, 256 << 10);
	pthread_attr_setdetachstate(&attr, PTHREAD_CREATE_DETACHED);
	/* The kernel starts no thread while another is in exec. */
	allow("pthread_create", -pthread_create(&thread, &attr, run, arg),
	      BIT(EAGAIN));
}

static void step_thread(struct walker *walker)
{
	start_thread(do_nothing, NULL);
}

static void step_end(struct walker *walker)
{
	switch (seeded_below(&walker->seed, 3)) {
	case 0:
		execl("/bin/true", "true", NULL);
		fail("exec");
		break;
	case 1:
		kill(getpid(), SIGKILL);
		break;
	}
	_exit(0);
}

static void step(struct walker *walker, bool may_fork);

static void step_fork(struct walker *walker)
{
	pid_t child = fork();
	int status;

	if (!child) {
		for (int i = 0; i < NR_MODELS; i++)
			walker->models[i].inherited = true;
		for (int i = 0; i < 100; i++)
			step(walker, false);
		step_end(walker);
	}
	status = wait_for(child);
	allow("child", status == 128 + SIGKILL ? 0 : status, 0);
}

static void step(struct walker *walker, bool may_fork)
{
	/* The chances are out of 10000; the model has what is left. */
	static const struct {
		unsigned int chance;
		void (*run)(struct walker *walker);
	} steps[] = {
		{ 2500, step_contested },  { 100, step_profile },
		{ 10, step_seal_process }, { 20, step_unmap_anchor },
		{ 20, step_thread },	   { 10, step_fork },
		{ 10, step_attach },	   { 2, step_end },
		{ 10000, step_model },
	};
	unsigned int roll = seeded_below(&walker->seed, 10000);
	size_t i = 0;

	while (roll >= steps[i].chance)
		roll -= steps[i++].chance;
	if (steps[i].run == step_fork && !may_fork)
		return;
	steps[i].run(walker);
	__atomic_add_fetch(&tally->operations, 1, __ATOMIC_RELAXED);
}

static _Noreturn void *walk(void *walker)
{
	for (;;)
		step(walker, true);
}

void walker_run(uint64_t seed, struct walk_tally *shared)
{
	static struct walker walkers[NR_THREADS];
	char *base = AREA;

	tally = shared;
	process_seed = seed;
	allow("setuid", become_user(TEST_UID, MIB(512)), 0);
	slots = map_shared(sizeof(*slots));
	/* Every monitored thread then writes to its recorder, if it has one. */
	for (int at = 0; at < MARKPOOL_THREAD_SLOTS; at++)
		slots->threads[at].realtime = 1;
	contested_fd = abi_open();
	for (int t = 0; t < NR_THREADS; t++) {
		walkers[t].seed = seeded_next(&seed);
		for (int i = 0; i < NR_MODELS; i++, base += PAGES(MODEL_SPAN))
			walkers[t].models[i].base = base;
	}
	for (int t = 1; t < NR_THREADS; t++)
		start_thread(walk, &walkers[t]);
	walk(&walkers[0]);
}
