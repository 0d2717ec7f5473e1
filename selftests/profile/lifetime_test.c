// SPDX-License-Identifier: GPL-2.0-only
/*
 * How long a profile lasts, how much a user may hold, and who may read it.
 * Runs on: 6.1 6.12
 */
#include <inttypes.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/sysinfo.h>

#include "events.h"
#include "kselftest_harness.h"
#include "unwind/unwind.h"

#define DEAD_MAX 256
#define USER_BYTES_MAX MIN(MIB(1024), PAGES(get_phys_pages() / 8))

static const char *const files[] = {
	"hz",	   "samples", "dropped", "cpu_ns",
	"objects", "cpu",     "faults",	 "blocks"
};

NAMED(sample_self, void)
{
	if (start_sampling(250, 1 << 12))
		abort();
	SPIN_UNTIL(SAMPLES(.in = "sample_self") > 3);
}

static void begin_empty(void)
{
	CALL(-1, OBJECT_ADD, object_add);
}

/* A child, as @uid, calls @body and stops. Returns the child's directory. */
static uint64_t spawn(pid_t *child, uid_t uid, void (*body)(void))
{
	static uint64_t *id;

	id = id ?: map_shared(sizeof(*id));
	*child = fork();
	if (!*child) {
		if (become_user(uid, 0))
			abort();
		body();
		*id = own_id();
		raise(SIGSTOP);
		execlp("true", "true", NULL);
		abort();
	}
	return wait_stopped(*child) ? *id : 0;
}

static bool exists(uint64_t id)
{
	return strcmp(sysfs_text(id, "pid"), "ENOENT");
}

static void wait_gone(uint64_t id)
{
	while (exists(id))
		usleep(1000);
}

static int discard(uint64_t id, const char *text)
{
	char path[128];

	snprintf(path, sizeof(path),
		 MARKPOOL_SYSFS "/%" PRIu64 "/profile/discard", id);
	return write_file(path, text);
}

TEST(profile_outlives_sigkill_until_it_is_discarded)
{
	uint64_t id, samples;
	pid_t child;

	ASSERT_EQ(0, mark_objects_refresh());
	id = spawn(&child, TEST_UID, sample_self);
	samples = SAMPLES(.id = id, .in = "sample_self");
	kill_child(child);
	EXPECT_STREQ("0", sysfs_text(id, "alive"));
	EXPECT_GT(samples, 3);
	EXPECT_EQ(samples, SAMPLES(.id = id, .in = "sample_self"));
	EXPECT_GT(sysfs_number(id, "profile/cpu_ns"), 0);

	EXPECT_EQ(-EINVAL, discard(id, "0"));
	EXPECT_EQ(0, discard(id, "1\n"));
	wait_gone(id);
}

TEST(exec_ends_the_profile)
{
	pid_t child;
	uint64_t id = spawn(&child, TEST_UID, sample_self);

	kill(child, SIGCONT);
	EXPECT_EQ(0, wait_for(child));
	EXPECT_STREQ("0", sysfs_text(id, "alive"));
	EXPECT_EQ(0, SAMPLES(.id = id, .thread = "true"));
}

/* How many of the profile's files @uid can read. */
static int readable_by(uid_t uid, uint64_t id)
{
	pid_t reader = fork();
	int count = 0;

	if (reader)
		return wait_for(reader);
	if (uid && become_user(uid, 0))
		abort();
	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		count += !!strcmp(sysfs_text(id, "profile/%s", files[i]),
				  "EACCES");
	_exit(count);
}

static void go_private(void)
{
	sample_self();
	prctl(PR_SET_DUMPABLE, 0);
}

TEST(only_its_user_reads_a_profile_and_only_root_a_private_one)
{
	const int all = ARRAY_SIZE(files);
	pid_t child;
	uint64_t id;

	id = spawn(&child, TEST_UID, sample_self);
	EXPECT_EQ(all, readable_by(TEST_UID, id));
	EXPECT_EQ(0, readable_by(TEST_UID + 1, id));
	kill_child(child);
	EXPECT_EQ(0, readable_by(TEST_UID + 1, id));

	id = spawn(&child, TEST_UID, go_private);
	EXPECT_EQ(0, readable_by(TEST_UID, id));
	kill_child(child);
	EXPECT_EQ(0, readable_by(TEST_UID, id));
	EXPECT_EQ(all, readable_by(0, id));
}

static void be_sampled_in_private(void)
{
	uint64_t id;

	sample_self();
	id = own_id();
	/* Under load, one spell may pass with no sample. */
	for (int i = 0; i < 100; i++) {
		prctl(PR_SET_DUMPABLE, 0);
		spin_cpu_ms(20);
		prctl(PR_SET_DUMPABLE, 1);
		if (!strcmp(sysfs_text(id, "profile/hz"), "EACCES"))
			break;
	}
}

static void fault_in_private(void)
{
	volatile char *page = map_private(PAGES(1));

	if (set_phase(0, MARKPOOL_PHASE_LATE, MARKPOOL_WATCH_FAULTS_ONLY))
		abort();
	prctl(PR_SET_DUMPABLE, 0);
	*page = 1;
	prctl(PR_SET_DUMPABLE, 1);
}

static void list_objects_in_private(void)
{
	begin_empty();
	prctl(PR_SET_DUMPABLE, 0);
	begin_empty();
	prctl(PR_SET_DUMPABLE, 1);
}

TEST(what_was_recorded_in_private_stays_private)
{
	void (*const bodies[])(void) = { be_sampled_in_private,
					 fault_in_private,
					 list_objects_in_private };

	for (size_t i = 0; i < ARRAY_SIZE(bodies); i++) {
		pid_t child;
		uint64_t id = spawn(&child, TEST_UID, bodies[i]);

		ASSERT_NE(0, id);
		EXPECT_EQ(0, readable_by(TEST_UID, id));
		kill_child(child);
		EXPECT_EQ(0, readable_by(TEST_UID, id));
		EXPECT_EQ((int)ARRAY_SIZE(files), readable_by(0, id));
	}
}

TEST(oldest_dead_profile_of_the_same_user_goes_first)
{
	uint64_t ids[DEAD_MAX + 8], other;
	size_t kept;
	pid_t child;

	other = spawn(&child, TEST_UID + 2, begin_empty);
	kill_child(child);
	for (size_t i = 0; i < ARRAY_SIZE(ids); i++) {
		ids[i] = spawn(&child, TEST_UID + 3, begin_empty);
		kill_child(child);
	}
	do {
		kept = 0;
		for (size_t i = 0; i < ARRAY_SIZE(ids); i++)
			kept += exists(ids[i]);
	} while (kept > DEAD_MAX);
	EXPECT_EQ(DEAD_MAX, kept);
	EXPECT_FALSE(exists(ids[0]));
	EXPECT_TRUE(exists(ids[ARRAY_SIZE(ids) - 1]));
	EXPECT_TRUE(exists(other));
	for (size_t i = 0; i < ARRAY_SIZE(ids); i++)
		discard(ids[i], "1");
}

TEST(processes_of_one_user_share_the_memory_limit)
{
	static const struct {
		__u64 words[9];
	} record = { { sizeof(record), 0, 4096 } };
	/* Alone, a table this large would be within the limit. */
	const __u32 rows =
		(USER_BYTES_MAX - MIB(8)) / sizeof(struct markpool_row);
	pid_t child;

	ASSERT_EQ(0, become_user(TEST_UID + 4, 0));
	child = fork();
	if (!child) {
		CALL(-1, PROFILE_START, profile_start, .hz = 1,
		     .nodes = 1 << 19);
		raise(SIGSTOP);
	}
	ASSERT_TRUE(wait_stopped(child));
	EXPECT_EQ(-ENOSPC, CALL(-1, OBJECT_ADD, object_add, .nr_rows = rows,
				.object = (uintptr_t)&record));
	kill_child(child);
}

TEST(live_profile_holds_the_module_and_a_dead_one_does_not)
{
	pid_t child;

	ASSERT_NE(0, spawn(&child, TEST_UID, sample_self));
	EXPECT_EQ(-EAGAIN, module_unload());
	kill_child(child);
	ASSERT_EQ(0, module_unload());
	ASSERT_EQ(0, module_load());
	EXPECT_EQ(0, sysfs_count());
}

TEST_HARNESS_MAIN
