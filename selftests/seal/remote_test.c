// SPDX-License-Identifier: GPL-2.0-only
/*
 * mark_remote_pin(), with the module and without it.
 * Runs on: host 6.1 6.12
 */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>

#include <linux/markpool.h>
#include <mark/config.h>
#include <mark/remote.h>

#include "abi/system.h"
#include "kselftest_harness.h"
#include "seal/residency.h"

#define SIZE PAGES(67)
#define CGROUPS "/sys/fs/cgroup"

static char *fresh, *table;

static char *map_file(const char *name, int type)
{
	int fd = memfd_create(name, MFD_CLOEXEC);
	char *start;

	if (ftruncate(fd, SIZE))
		abort();
	start = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, type, fd, 0);
	close(fd);
	return start;
}

static long faults_in(char *start, size_t bytes)
{
	long before = thread_faults();

	touch_pages(start, bytes);
	return thread_faults() - before;
}

static long faults_on(char *start)
{
	return faults_in(start, SIZE);
}

/* Stops, and then exits with a bit for each mapping that faults or has changed. */
static void *be_subject(void *unused)
{
	char *filled = map_private(SIZE);
	int status = 0;

	fresh = map_private(SIZE);
	table = map_file("table", MAP_PRIVATE);
	map_file("buffer", MAP_SHARED);
	memset(filled, 'x', SIZE);
	faults_on(filled);
	raise(SIGSTOP);
	status |= faults_on(fresh) ? 1 : 0;
	status |= faults_on(table) ? 2 : 0;
	for (size_t i = 0; i < SIZE; i++)
		status |= filled[i] != 'x' || fresh[i] ? 4 : 0;
	_exit(status);
}

static void *be_subject_after_main(void *main_thread)
{
	pthread_join((pthread_t)main_thread, NULL);
	return be_subject(NULL);
}

static pid_t start_subject(bool main_ends)
{
	pid_t child = fork();
	pthread_t thread;

	if (child)
		return wait_stopped(child) ? child : -1;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (!main_ends)
		be_subject(NULL);
	pthread_create(&thread, NULL, be_subject_after_main,
		       (void *)pthread_self());
	pthread_exit(NULL);
}

FIXTURE(remote)
{
	struct mark_seal_stats held;
	uint64_t needed;
	bool module;
	pid_t child;
	int target;
};

FIXTURE_VARIANT(remote)
{
	const char *backend;
	bool main_ends;
};

FIXTURE_VARIANT_ADD(remote, best){ "auto" };
FIXTURE_VARIANT_ADD(remote, main_thread_ended){ "auto", true };
FIXTURE_VARIANT_ADD(remote, user){ "user" };

FIXTURE_SETUP(remote)
{
	setenv("MARK_BACKEND", variant->backend, 1);
	self->module = !access(MARKPOOL_DEVICE, F_OK) &&
		       strcmp(variant->backend, "user");
	map_file("ours", MAP_SHARED);
	self->child = start_subject(variant->main_ends);
	ASSERT_LT(0, self->child);
	self->target = mark_remote_open(self->child);
	ASSERT_TRUE(self->module ? self->target >= 0 : self->target == -ENODEV);
	self->target = self->module ? self->target : -1;
}

FIXTURE_TEARDOWN(remote)
{
}

#define PIN(no_pin)                                                     \
	mark_remote_pin(self->child, self->target, no_pin, &self->held, \
			&self->needed)

TEST_F(remote, brings_all_in_and_changes_no_byte)
{
	struct sysinfo machine;

	ASSERT_EQ(0, sysinfo(&machine));
	ASSERT_EQ(0, PIN(NULL)) TH_LOG("%s", mark_last_error());
	EXPECT_TRUE(self->held.sealed);
	EXPECT_EQ(MARK_GUARANTEE_RESIDENT |
			  (self->module || !machine.totalswap ?
				   MARK_GUARANTEE_LOCKED :
				   0) |
			  (self->module ? MARK_GUARANTEE_PINNED : 0),
		  self->held.guarantees);
	EXPECT_EQ(self->module, self->held.pinned_bytes > 3 * SIZE);
	EXPECT_EQ(self->module, self->needed > self->held.pinned_bytes);
	EXPECT_NE(NULL, strstr(self->held.unheld, "/memfd:buffer"));
	EXPECT_EQ(NULL, strstr(self->held.unheld, "/memfd:ours"));
	EXPECT_EQ(NULL, strstr(self->held.unheld, "/memfd:table"));
	EXPECT_EQ(0, resume(self->child));
}

TEST_F(remote, glob_leaves_a_mapping_out)
{
	ASSERT_EQ(0, PIN("nothing\n\nmemfd:t?ble*\n[stack]"));
	EXPECT_NE(NULL, strstr(self->held.unheld, "/memfd:table"));
	EXPECT_NE(NULL, strstr(self->held.unheld, "[stack]"));
	EXPECT_LT(2 * SIZE, self->held.unheld_bytes);
	EXPECT_EQ(2, resume(self->child));
}

TEST_F(remote, process_that_has_ended_is_refused)
{
	ASSERT_EQ(128 + SIGKILL, kill_child(self->child));
	EXPECT_EQ(-ESRCH, PIN(NULL));
	EXPECT_NE(NULL, strstr(mark_last_error(), "has ended"));
	EXPECT_EQ(self->module ? -ESRCH : -ENODEV,
		  mark_remote_open(self->child));
}

TEST_F(remote, low_limit_names_one_that_will_do)
{
	if (self->module) {
		ASSERT_EQ(0, become_charged());
		ASSERT_EQ(0, set_memlock(0));
		ASSERT_EQ(-EDQUOT, PIN(NULL));
		EXPECT_NE(NULL, strstr(mark_last_error(), "ulimit -l"));
	}
	ASSERT_EQ(0, setrlimit(RLIMIT_MEMLOCK,
			       &(struct rlimit){ self->needed, self->needed }));
	EXPECT_EQ(0, PIN(NULL));
	EXPECT_EQ(0, PIN(NULL));
	EXPECT_EQ(0, resume(self->child));
}

/* Only the guest's cgroups are the test's to change. */
TEST_F(remote, process_is_held_to_its_own_cgroup)
{
	char pid[16];

	if (getenv("GUEST_KERNEL")) {
		snprintf(pid, sizeof(pid), "%d", self->child);
		ASSERT_EQ(0, write_file(CGROUPS "/cgroup.subtree_control",
					"+memory"));
		ASSERT_EQ(0, mkdir(CGROUPS "/remote", 0755));
		EXPECT_EQ(0, write_file(CGROUPS "/remote/cgroup.procs", pid));
		EXPECT_EQ(0, write_file(CGROUPS "/remote/memory.max", "2M"));
		EXPECT_EQ(-ENOMEM, PIN(NULL));
		EXPECT_NE(NULL, strstr(mark_last_error(), "memory.max"));
		EXPECT_EQ(0, write_file(CGROUPS "/cgroup.procs", pid));
		EXPECT_EQ(0, rmdir(CGROUPS "/remote"));
	}
	EXPECT_EQ(0, PIN(NULL));
	EXPECT_EQ(0, resume(self->child));
}

static __attribute__((noipa)) long faults_on_deep_stack(void)
{
	char deep[800 << 10];

	return faults_in(deep, sizeof(deep));
}

TEST(prepared_process_has_its_main_stack_held)
{
	struct mark_seal_stats held;
	pid_t child = fork();
	uint64_t needed;
	int target;

	if (!child) {
		mark_residency_prepare(MARK_LATE_REPORT);
		faults_on(map_private(SIZE));
		raise(SIGSTOP);
		_exit(faults_on_deep_stack() != 0);
	}
	ASSERT_TRUE(wait_stopped(child));
	target = mark_remote_open(child);
	EXPECT_EQ(0, mark_remote_pin(child, target < 0 ? -1 : target, NULL,
				     &held, &needed));
	EXPECT_EQ(0, resume(child));
}

/* How many bytes of the file at @path we have locked, as msync() tells. */
static size_t locked_bytes(const char *path)
{
	struct mark_maps maps;
	size_t bytes = 0;

	for (mark_maps_open(&maps, 0); mark_maps_next(&maps);)
		if (!strcmp(maps.name, path) &&
		    msync(maps.start, maps.bytes, MS_INVALIDATE) &&
		    errno == EBUSY)
			bytes += maps.bytes;
	return bytes;
}

/* Starts a process that maps the second page of @fd, and stops. */
static pid_t start_reader(int fd)
{
	pid_t child = fork();

	if (child)
		return wait_stopped(child) ? child : -1;
	if (mmap(NULL, 1, PROT_READ, MAP_PRIVATE, fd, PAGES(1)) != MAP_FAILED)
		raise(SIGSTOP);
	_exit(0);
}

static int pin_without_module(pid_t pid, const char *no_pin)
{
	struct mark_seal_stats held;
	uint64_t needed;

	return mark_remote_pin(pid, -1, no_pin, &held, &needed);
}

/* The lock reaches past the mapping, to cover any large folio that holds it. */
TEST(a_mapped_file_is_locked_once_while_any_process_needs_it)
{
	char path[] = "/var/tmp/remote-XXXXXX";
	const int fd = mkstemp(path);
	const pid_t first = start_reader(fd), second = start_reader(fd);

	ASSERT_EQ(0, ftruncate(fd, SIZE));
	EXPECT_EQ(0, pin_without_module(first, NULL));
	EXPECT_EQ(SIZE, locked_bytes(path));
	EXPECT_EQ(0, pin_without_module(first, "remote-*"));
	EXPECT_EQ(0, locked_bytes(path));
	EXPECT_EQ(0, pin_without_module(first, NULL));
	EXPECT_EQ(0, pin_without_module(second, NULL));
	EXPECT_EQ(SIZE, locked_bytes(path));
	EXPECT_EQ(0, resume(first));
	mark_remote_unlock(first);
	EXPECT_EQ(SIZE, locked_bytes(path));
	EXPECT_EQ(0, resume(second));
	mark_remote_unlock(second);
	EXPECT_EQ(0, locked_bytes(path));
	unlink(path);
}

TEST(own_seal_leaves_out_what_the_environment_names)
{
	struct mark_seal_stats held;

	fresh = map_file("fresh", MAP_PRIVATE);
	table = map_file("table", MAP_PRIVATE);
	setenv("MARK_NO_PIN", "nothing:*table*\nnone", 1);
	ASSERT_EQ(0, mark_seal(0));
	mark_seal_stats(&held);
	EXPECT_NE(NULL, strstr(held.unheld, "/memfd:table"));
	EXPECT_EQ(0, faults_on(fresh));
	EXPECT_LT(0, faults_on(table));
}

TEST_HARNESS_MAIN
