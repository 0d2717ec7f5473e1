// SPDX-License-Identifier: GPL-2.0-only
/*
 * Fails each allocation and each user copy in turn. The call must then fail
 * cleanly, work when it is tried again, and leave nothing behind.
 * Runs on: debug
 */
#include <fcntl.h>

#include "abi.h"
#include "kselftest_harness.h"
#include "seeded.h"

#define SIZE PAGES(4)
#define DEBUGFS "/sys/kernel/debug/"

static int nth_fd, device, proof, target = -1;
static void *slots;
static char *pool;

/* By default the kernel spares allocations that may sleep, and single pages. */
static int enable_injection(void)
{
	static const char *const knobs[] = {
		DEBUGFS "failslab/ignore-gfp-wait",
		DEBUGFS "failslab/verbose",
		DEBUGFS "fail_page_alloc/ignore-gfp-wait",
		DEBUGFS "fail_page_alloc/ignore-gfp-highmem",
		DEBUGFS "fail_page_alloc/min-order",
		DEBUGFS "fail_page_alloc/verbose",
		DEBUGFS "fail_usercopy/verbose",
	};
	int err = 0;

	for (size_t i = 0; i < ARRAY_SIZE(knobs) && !err; i++)
		err = write_file(knobs[i], "0");
	nth_fd = result(open("/proc/thread-self/fail-nth", O_RDWR));
	return nth_fd < 0 ? nth_fd : err;
}

/* Runs @call with its @nth chance to fail taken. Returns the chances unused. */
static long inject(int (*call)(void), long nth, int *err)
{
	char text[32];
	int length = snprintf(text, sizeof(text), "%ld", nth);

	if (pwrite(nth_fd, text, length, 0) != length)
		abort();
	*err = call();
	memset(text, 0, sizeof(text));
	/* Reading the count is itself a chance. */
	if (pread(nth_fd, text, sizeof(text) - 1, 0) < 0)
		strcpy(text, "1");
	while (pwrite(nth_fd, "0", 1, 0) != 1)
		;
	return strtol(text, NULL, 10);
}

static int create(void)
{
	return CALL(device, CREATE, create, .bytes = SIZE);
}

static int create_over_the_limit(void)
{
	int err = set_memlock(0) ?: create();

	return set_memlock(RLIM_INFINITY) ?: err == -EDQUOT ? 0 : err ?: 1;
}

static int map(void)
{
	pool = pool_map(device, SIZE, NULL);
	return pool ? 0 : -errno;
}

static int commit(void)
{
	return CALL(device, COMMIT, commit, .address = (uintptr_t)pool);
}

static int info(void)
{
	return CALL(device, INFO, info, .address = (uintptr_t)pool);
}

static int protect(void)
{
	return result(mprotect(pool, SIZE, PROT_READ));
}

static int seal(void)
{
	int err = CALL(device, SEAL, seal, .seals = MARKPOOL_SEAL_WRITE,
		       .address = (uintptr_t)pool, .trim_offset = PAGES(1),
		       .trim_bytes = PAGES(2));

	/* As after any MAP_FIXED that fails, the range may now be empty. */
	if (err == -EFAULT && msync(pool + PAGES(1), PAGES(2), MS_ASYNC))
		return CALL(device, SEAL, seal, .seals = MARKPOOL_SEAL_ALLOC,
			    .address = (uintptr_t)pool);
	return err;
}

static int seal_process(void)
{
	static struct markpool_gap gaps[4];

	return CALL(device, SEAL_PROCESS, seal_process, .gaps = (uintptr_t)gaps,
		    .max_gaps = ARRAY_SIZE(gaps));
}

static int profile_start(void)
{
	return CALL(device, PROFILE_START, profile_start, .hz = 1,
		    .nodes = MARKPOOL_MIN_NODES);
}

static int profile_stop(void)
{
	return CALL(device, PROFILE_STOP, profile_stop);
}

static int profile_read(void)
{
	static char buffer[4096];

	return CALL(device, PROFILE_READ, profile_read,
		    .buffer = (uintptr_t)buffer, .bytes = sizeof(buffer));
}

static int add(void)
{
	return object_add(0);
}

static int place(void)
{
	return CALL(device, OBJECT_PLACE, object_place, .start = MIB(1));
}

static int watch(void)
{
	return CALL(device, WATCH, watch, .tid = gettid(),
		    .phase = MARKPOOL_PHASE_LATE);
}

static int attach(void)
{
	target = CALL(device, ATTACH, attach, .pid = getpid(), .mem_fd = proof);
	return target < 0 ? target : 0;
}

static int seal_target(void)
{
	static const struct markpool_extent range = { MIB(1), MIB(1) };

	return CALL(target, SEAL_PROCESS, seal_process,
		    .excluded = (uintptr_t)&range, .nr_excluded = 1);
}

static struct markpool_selection *selection;

static int monitor(void)
{
	return CALL(target, MONITOR, monitor,
		    .flags = MARKPOOL_MONITOR_ABORT | MARKPOOL_MONITOR_SYSCALLS,
		    .slots = (uintptr_t)slots);
}

static int recorder = -1;

static int make_recorder(void)
{
	recorder = CALL(device, RECORDER, recorder,
			.entries = MARKPOOL_RING_MIN_ENTRIES);
	return recorder < 0 ? recorder : 0;
}

static int join(void)
{
	return CALL(target, MONITOR, monitor, .flags = MARKPOOL_MONITOR_RECORD,
		    .slots = (uintptr_t)slots, .recorder_fd = recorder);
}

static int monitor_running(void)
{
	return CALL(target, MONITOR, monitor, .flags = MARKPOOL_MONITOR_RUNNING,
		    .slots = (uintptr_t)slots, .view = (uintptr_t)selection);
}

static int sample_target(void)
{
	return CALL(target, PROFILE_START, profile_start, .hz = 1,
		    .nodes = MARKPOOL_MIN_NODES);
}

/* Puts the process back as it was before it used the module. */
static void start_afresh(void)
{
	char *anchor = anchor_page();

	if (pool)
		munmap(pool, SIZE);
	if (anchor)
		munmap(anchor, PAGES(1));
	pool = NULL;
	close(target);
	target = -1;
	close(recorder);
	recorder = -1;
	close(device);
	device = abi_open();
}

FIXTURE(fail_nth){};

FIXTURE_VARIANT(fail_nth)
{
	int (*call)(void);
	int (*before[5])(void);
	/* Its chances are many and alike: each form takes some. */
	bool skim;
};

#define CASE(name, ...)                     \
	FIXTURE_VARIANT_ADD(fail_nth, name) \
	{                                   \
		__VA_ARGS__                 \
	}

CASE(create, .call = create);
CASE(create_over_the_limit, .call = create_over_the_limit);
CASE(mmap, .call = map, .before = { create });
CASE(commit, .call = commit, .before = { create, map });
CASE(info, .call = info, .before = { create, map });
CASE(seal, .call = seal, .before = { create, map, commit, protect });
CASE(seal_process, .call = seal_process, .skim = true);
CASE(reseal, .call = seal_process, .before = { seal_process }, .skim = true);
CASE(profile_start, .call = profile_start, .skim = true);
CASE(profile_stop, .call = profile_stop, .before = { profile_start });
CASE(profile_read, .call = profile_read, .before = { profile_start, add });
CASE(object_add, .call = add, .before = { profile_start }, .skim = true);
CASE(object_place, .call = place, .before = { add });
CASE(watch, .call = watch, .before = { add }, .skim = true);
CASE(attach, .call = attach);
CASE(seal_target, .call = seal_target, .before = { attach }, .skim = true);
CASE(monitor, .call = monitor, .before = { attach }, .skim = true);
CASE(recorder, .call = make_recorder);
CASE(join, .call = join, .before = { attach, make_recorder }, .skim = true);
CASE(adopt, .call = monitor_running, .before = { attach }, .skim = true);
CASE(sample_target, .call = sample_target, .before = { attach }, .skim = true);

FIXTURE_SETUP(fail_nth)
{
	ASSERT_EQ(0, enable_injection());
	ASSERT_EQ(0, become_charged());
	device = abi_open();
	proof = open_proc(getpid(), "mem", O_RDWR);
	slots = map_shared(sizeof(struct markpool_slots));
	selection = map_shared(sizeof(*selection));
	memset(selection, 0, sizeof(*selection));
	/* No process is sealed, so no fault is late. */
	memset(slots, 0xff, sizeof(struct markpool_slots));
}

FIXTURE_TEARDOWN(fail_nth)
{
}

TEST_F(fail_nth, fails_cleanly)
{
	long pins = pinned_pages(), failures = 0, unused = 0, nth;

	for (nth = 1; !unused; nth++) {
		struct markpool_info before, after;
		int err;

		for (int i = 0; variant->before[i]; i++)
			ASSERT_EQ(0, variant->before[i]());
		before = info_of(pool);
		unused = inject(variant->call, nth, &err);
		after = info_of(pool);
		if (err) {
			failures++;
			ASSERT_TRUE(err == -ENOMEM || err == -EFAULT)
			TH_LOG("chance %ld gave %d", nth, err);
			ASSERT_EQ(0, unused);
			ASSERT_EQ(before.out_state, after.out_state);
			ASSERT_EQ(before.out_pool_seals, after.out_pool_seals);
			ASSERT_EQ(before.out_pinned_bytes,
				  after.out_pinned_bytes);
			ASSERT_EQ(0, variant->call())
			TH_LOG("after chance %ld", nth);
		}
		start_afresh();
		if (variant->skim)
			nth += nth / seeded_rounds(1, 8);
	}
	EXPECT_LT(0, failures);
	EXPECT_EQ(0, charged_bytes());
	/* A monitor lets go of its slots after a grace period. */
	for (int i = 0; i < 1000 && pinned_pages() != pins; i++)
		usleep(10000);
	EXPECT_EQ(pins, pinned_pages());
	TH_LOG("%ld failures", failures);
}

/* Backwards, because the module's own set-up comes after all of the loader's. */
TEST(load_fails_cleanly)
{
	long enough = seeded_rounds(3, 30), failures = 0, chances, nth;
	int err;

	ASSERT_EQ(0, enable_injection());
	/* The first time, caches have to be filled. */
	for (int i = 0; i < 2; i++) {
		ASSERT_EQ(0, module_unload());
		chances = INT32_MAX - inject(module_insert, INT32_MAX, &err);
		ASSERT_EQ(0, err);
	}
	ASSERT_EQ(0, module_unload());

	for (nth = chances; nth > 0 && failures < enough;
	     nth -= seeded_rounds(15, 1)) {
		inject(module_insert, nth, &err);
		failures += !!err;
		ASSERT_EQ(err ? -ENOENT : 0, module_unload());
		EXPECT_EQ(-ENOENT, result(access(MARKPOOL_SYSFS, F_OK)));
		EXPECT_EQ(-ENOENT, abi_open());
	}
	TH_LOG("%ld failures in the last %ld of %ld chances", failures,
	       chances - nth, chances);
	EXPECT_LT(0, failures);
	EXPECT_EQ(0, module_load());
}

TEST_HARNESS_MAIN
