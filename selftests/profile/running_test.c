// SPDX-License-Identifier: GPL-2.0-only
/*
 * A monitor and a profile of a running process, and who may have them.
 * Runs on: 6.1 6.12 debug
 */
#include <fcntl.h>
#include <linux/capability.h>
#include <linux/sched.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "kselftest_harness.h"
#include "monitored.h"
#include "unwind/objects.h"
#include "unwind/unwind.h"

#define OTHER_UID (TEST_UID + 1)

#define WAIT_UNTIL(condition) \
	do {                  \
		usleep(1000); \
	} while (!(condition))

/* The child's main thread does what it is told, and its worker never rests. */
static volatile struct {
	int (*order)(void);
	int result;
	pid_t worker;
	unsigned long rounds;
} * shared;

static struct markpool_selection *selection;

void *work(void *unused)
{
	prctl(PR_SET_NAME, "worker");
	for (shared->worker = gettid();; shared->rounds++) {
		fault_here(1);
		spin_cpu_ms(2);
		usleep(1000);
	}
	return NULL;
}

static void start_subject(void)
{
	pthread_t worker;

	mark_objects_refresh();
	shared = map_shared(sizeof(*shared));
	slots = map_shared(sizeof(*slots));
	slots->processes[0].pinned_ns = MARKPOOL_NEVER;
	selection = map_shared(sizeof(*selection));
	selection->rule.nr_listed = MARKPOOL_THREAD_SLOTS;
	subject = fork();
	if (!subject) {
		pid_t parent = getppid();

		pthread_create(&worker, NULL, work, NULL);
		/* A change of user would cancel PR_SET_PDEATHSIG. */
		for (; getppid() == parent; usleep(1000)) {
			if (shared->order) {
				shared->result = shared->order();
				shared->order = NULL;
			}
		}
		_exit(0);
	}
	WAIT_UNTIL(shared->rounds);
}

static int order(int (*what)(void))
{
	shared->order = what;
	WAIT_UNTIL(!shared->order);
	return shared->result;
}

static void await_rounds(unsigned long count)
{
	count += shared->rounds;
	WAIT_UNTIL(shared->rounds > count);
}

/* The child has the program's code where we have. */
static int give_tables(void)
{
	const struct mark_objects *objects = mark_objects();
	int err = 0;

	for (uint32_t i = 0; !err && i < objects->map.nr_objects; i++) {
		const struct markpool_code *code = &objects->map.objects[i];

		err = CALL(target, OBJECT_ADD, object_add, .index = i,
			   .nr_rows = code->nr_rows,
			   .object = (uintptr_t)objects->records[i],
			   .rows = (uintptr_t)code->rows);
		err = err   ?:
			      CALL(target, OBJECT_PLACE, object_place,
				   .index = i, .start = code->start);
	}
	return err;
}

static int monitor_running(void)
{
	struct markpool_monitor request = {
		.size = sizeof(request),
		.flags = MARKPOOL_MONITOR_RUNNING | MARKPOOL_MONITOR_SYSCALLS,
		.slots = (uintptr_t)slots,
		.view = (uintptr_t)selection,
	};
	int err = abi_call(target, MARKPOOL_IOC_MONITOR, &request);

	if (err)
		return err;
	findings_bytes = request.out_bytes;
	findings = mmap(NULL, findings_bytes, PROT_READ, MAP_SHARED, target, 0);
	return findings == MAP_FAILED ? -errno : 0;
}

static int attach_and_monitor(void)
{
	target = attach_to(subject);
	return target < 0 ? target : give_tables() ?: monitor_running();
}

static int sample(void)
{
	return CALL(target, PROFILE_START, profile_start, .hz = 1000,
		    .nodes = 4096);
}

static uint64_t samples_in(const char *function)
{
	static union {
		struct markpool_profile_header header;
		char bytes[MIB(1)];
	} file;
	const __u64 *lengths = file.header.part_bytes;
	int err = CALL(target, PROFILE_READ, profile_read,
		       .buffer = (uintptr_t)&file, .bytes = sizeof(file));

	if (err)
		return 0;
	return count_in_nodes((void *)(file.bytes + file.header.size +
				       lengths[MARKPOOL_PART_OBJECTS]),
			      lengths[MARKPOOL_PART_CPU] /
				      sizeof(struct markpool_node),
			      &(struct wanted){ .in = function });
}

/* How many checks of a thread called @name have all of @flags. */
static int count_checks(const char *name, uint32_t flags)
{
	const struct markpool_check *checks =
		(const void *)findings + findings->checks_offset;
	int count = 0;

	for (int i = 0; i < MARKPOOL_THREAD_SLOTS; i++)
		count += checks[i].start_ns && !strcmp(checks[i].name, name) &&
			 (checks[i].flags & flags) == flags;
	return count;
}

static int do_nothing(void)
{
	return 0;
}

TEST(bad_request_is_refused)
{
	struct markpool_selection_rule *rule;

	start_subject();
	rule = &selection->rule;
	target = attach_to(subject);
	EXPECT_EQ(-ENOENT, CALL(target, PROFILE_READ, profile_read));
	EXPECT_EQ(-ENOENT, CALL(target, PROFILE_STOP, profile_stop));
	EXPECT_EQ(-ENOENT, CALL(target, OBJECT_PLACE, object_place));
	EXPECT_EQ(-ENOTTY, CALL(target, WATCH, watch));
	EXPECT_EQ(-EINVAL,
		  CALL(target, MONITOR, monitor,
		       .flags = MARKPOOL_MONITOR_RUNNING,
		       .slots = (uintptr_t)slots,
		       .view = (uintptr_t)map_private(sizeof(*selection))));
	rule->flags = 2;
	EXPECT_EQ(-EOPNOTSUPP, monitor_running());
	*rule = (struct markpool_selection_rule){ .grace_ns = MARKPOOL_NEVER };
	EXPECT_EQ(-EINVAL, monitor_running());
	rule->grace_ns = 0;
	memset(rule->names, 'x', sizeof(rule->names) - 1);
	EXPECT_EQ(-EINVAL, monitor_running());

	/* What the owner shares may hold anything, and there are no tables. */
	rule->names[sizeof(rule->names) - 2] = '\0';
	strcpy(rule->names, "*");
	selection->nr_ranges = UINT64_MAX;
	ASSERT_EQ(0, monitor_running());
	await_rounds(3);
	memset(slots, 0xa5, sizeof(*slots));
	memset(selection, 0xa5, sizeof(*selection));
	await_rounds(3);
	EXPECT_LT(0, FOUND(LATE, .thread = "worker"));
	memset(selection, 0, sizeof(*selection));
	EXPECT_EQ(-EBUSY, monitor_running());
	EXPECT_EQ(-EBUSY, attach_and_monitor());
	EXPECT_EQ(0, sysfs_count());
}

static void *visit(void *name)
{
	prctl(PR_SET_NAME, name);
	fault_here(5);
	mmap(NULL, PAGES(7), READ_WRITE,
	     MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	return NULL;
}

static int start_visitors(void)
{
	static const char *const names[] = { "late-1", "other", "late-x" };
	pthread_t thread;
	int err = 0;

	for (size_t i = 0; !err && i < ARRAY_SIZE(names); i++)
		err = pthread_create(&thread, NULL, visit, (void *)names[i]) ?:
			      pthread_join(thread, NULL);
	return err;
}

static int start_process(void)
{
	pid_t child = fork();

	if (!child) {
		visit("late-2");
		_exit(0);
	}
	return wait_for(child);
}

TEST(threads_are_selected_by_name_from_their_first_event)
{
	static const char names[] = "work*\0late-[0-9]";

	start_subject();
	memcpy(selection->rule.names, names, sizeof(names));
	ASSERT_EQ(0, attach_and_monitor());
	ASSERT_EQ(0, order(start_visitors));
	ASSERT_EQ(0, order(start_process));
	await_rounds(3);
	WAIT_UNTIL(count_checks("late-1", MARKPOOL_CHECK_ENDED |
						  MARKPOOL_CHECK_FINISHED));

	EXPECT_LE(3, FOUND(LATE, .tid = shared->worker, .in = "fault_here"));
	EXPECT_LT(0, FOUND(WAITS, .tid = shared->worker));
	EXPECT_LT(0, FOUND(SYSCALLS, .tid = shared->worker));
	EXPECT_EQ(5, FOUND(LATE, .thread = "late-1", .in = "fault_here",
			   .mapping = MARKPOOL_MAPPING_ANONYMOUS));
	EXPECT_EQ(7, FOUND(LATE, .thread = "late-1",
			   .mapping = MARKPOOL_MAPPING_POPULATED));
	EXPECT_EQ(FOUND(LATE), FOUND(LATE, .thread = "late-1") +
				       FOUND(LATE, .thread = "worker"));
	EXPECT_EQ(1, count_checks("worker", MARKPOOL_CHECK_RAN));
	EXPECT_EQ(0, count_checks("worker", MARKPOOL_CHECK_ENDED));
	EXPECT_EQ(1, findings->nr_children);
	EXPECT_LE(10, slots->threads[MARKPOOL_UNCHECKED_SLOT].faults_unchecked);
}

static int set_policy(pid_t tid, int policy)
{
	return sched_setscheduler(
		tid, policy, &(struct sched_param){ policy == SCHED_FIFO });
}

static int be_realtime_briefly(void)
{
	int err = set_policy(0, SCHED_FIFO);

	prctl(PR_SET_NAME, "brief");
	fault_here(4);
	err = err ?: set_policy(0, SCHED_OTHER);
	fault_here(4);
	return err;
}

TEST(policy_selects_until_the_thread_gives_it_up)
{
	uint64_t before;

	start_subject();
	selection->rule.flags = MARKPOOL_SELECT_REALTIME;
	selection->rule.grace_ns = INT64_MAX / 2;
	ASSERT_EQ(0, set_policy(shared->worker, SCHED_FIFO));
	ASSERT_EQ(0, attach_and_monitor());
	ASSERT_EQ(0, order(be_realtime_briefly));
	EXPECT_EQ(4, FOUND(EXCUSED, .tid = subject, .in = "fault_here",
			   .phase = MARKPOOL_PHASE_WARMUP,
			   .mapping = MARKPOOL_MAPPING_ANONYMOUS));
	EXPECT_EQ(0, FOUND(LATE, .tid = subject));
	EXPECT_EQ(1, count_checks("brief", MARKPOOL_CHECK_ENDED));

	/* The worker had no grace, and a demotion from outside changes nothing. */
	kill(subject, SIGSTOP);
	ASSERT_TRUE(wait_stopped(subject));
	usleep(100000);
	ASSERT_EQ(0, set_policy(shared->worker, SCHED_OTHER));
	before = FOUND(LATE, .tid = shared->worker);
	kill(subject, SIGCONT);
	await_rounds(4);
	EXPECT_LE(before + 3, FOUND(LATE, .tid = shared->worker));
}

static void *relay(void *unused)
{
	pthread_t next;

	prctl(PR_SET_NAME, "relay");
	pthread_detach(pthread_self());
	fault_here(1);
	if (shared->result)
		pthread_create(&next, NULL, relay, NULL);
	return NULL;
}

static int start_relay(void)
{
	pthread_t first;

	shared->result = 1;
	return !pthread_create(&first, NULL, relay, NULL);
}

/* Each thread makes the next and ends, so one that was missed would end the count. */
TEST(threads_that_come_and_go_meanwhile_are_followed)
{
	start_subject();
	strcpy(selection->rule.names, "relay");
	ASSERT_EQ(1, order(start_relay));
	for (int round = 0; round < 10; round++) {
		memset(slots->threads, 0, sizeof(slots->threads));
		ASSERT_EQ(0, attach_and_monitor());
		WAIT_UNTIL(count_checks("relay", MARKPOOL_CHECK_ENDED) > 5);
		end_monitor();
	}
}

TEST(ranges_allow_and_signals_reprieve)
{
	start_subject();
	selection->rule.shutdown_ns = INT64_MAX / 2;
	selection->ranges[0] =
		(struct markpool_range){ MARKPOOL_CODE(0, 0), UINT32_MAX,
					 1 << MARKPOOL_EVENT_FAULT };
	selection->nr_ranges = 1;
	ASSERT_EQ(0, attach_and_monitor());
	await_rounds(3);
	EXPECT_EQ(0, FOUND(LATE, .in = "fault_here"));
	EXPECT_LE(3, FOUND(EXCUSED, .in = "fault_here"));

	kill(subject, SIGCONT);
	EXPECT_EQ(0, slots->processes[0].signals);
	kill(subject, SIGTERM);
	EXPECT_EQ(1, slots->processes[0].signals);
	EXPECT_LT(INT64_MAX / 2, slots->processes[0].reprieve_ns);
	EXPECT_EQ(128 + SIGTERM, wait_for(subject));
}

static int end_main_thread(void)
{
	shared->order = NULL;
	return syscall(SYS_exit, 0);
}

TEST(signal_reprieves_after_the_main_thread_has_ended)
{
	start_subject();
	ASSERT_EQ(0, attach_and_monitor());
	order(end_main_thread);
	WAIT_UNTIL(count_checks("running_test", MARKPOOL_CHECK_ENDED));
	kill(subject, SIGTERM);
	EXPECT_EQ(1, slots->processes[0].signals);
	EXPECT_EQ(128 + SIGTERM, wait_for(subject));
}

TEST(either_side_may_end_first)
{
	long pins = pinned_pages();

	start_subject();
	for (int round = 0; round < 2; round++) {
		ASSERT_EQ(0, attach_and_monitor());
		ASSERT_EQ(0, sample());
		EXPECT_EQ(-EBUSY, sample());
		WAIT_UNTIL(samples_in("work"));
		if (round) {
			kill_child(subject);
			EXPECT_LT(0, samples_in("work"));
			EXPECT_EQ(0, CALL(target, PROFILE_STOP, profile_stop));
			EXPECT_EQ(-ESRCH, sample());
		}
		end_monitor();
		if (!round)
			EXPECT_EQ(0, order(do_nothing));
	}
	/* The last test's monitor may still have had a pin when we counted. */
	WAIT_UNTIL(pinned_pages() <= pins);
	EXPECT_EQ(0, sysfs_count());
}

static int be_dumpable(void)
{
	return prctl(PR_SET_DUMPABLE, 1);
}

static int be_private(void)
{
	return prctl(PR_SET_DUMPABLE, 0);
}

/* It hides each change as well as it can: only its credentials tell. */
static int be_other_user(void)
{
	return setresuid(OTHER_UID, OTHER_UID, OTHER_UID) ?: be_dumpable();
}

static int be_test_user(void)
{
	return become_user(TEST_UID, 0);
}

/* As the test's user, but with the right to become any other. */
static int keep_setuid(void)
{
	return prctl(PR_SET_KEEPCAPS, 1) ?: be_test_user();
}

static int be_two_users(void)
{
	return setresgid(TEST_UID, TEST_UID, TEST_UID) ||
	       setresuid(TEST_UID, TEST_UID, OTHER_UID) || be_dumpable();
}

FIXTURE(access){};

FIXTURE_VARIANT(access)
{
	/* What makes a process one that an ordinary user may not debug. */
	int (*hide)(void);
	int (*before)(void);
};

FIXTURE_VARIANT_ADD(access, undumpable){ be_private, be_test_user };
FIXTURE_VARIANT_ADD(access, other_user){ be_other_user, do_nothing };
FIXTURE_VARIANT_ADD(access, saved_user){ be_two_users, do_nothing };
FIXTURE_VARIANT_ADD(access, capable){ keep_setuid, do_nothing };

FIXTURE_SETUP(access)
{
	start_subject();
}

FIXTURE_TEARDOWN(access)
{
}

TEST_F(access, old_proof_is_not_enough)
{
	int proof = open_proc(subject, "mem", O_RDWR);

	ASSERT_EQ(0, order(variant->before));
	ASSERT_EQ(0, order(variant->hide));
	ASSERT_EQ(0, be_test_user());
	EXPECT_EQ(-EACCES, result(open_proc(subject, "mem", O_RDWR)));
	target = CALL(-1, ATTACH, attach, .pid = subject, .mem_fd = proof);
	ASSERT_LE(0, target);
	EXPECT_EQ(-EPERM, monitor_running());
	target = CALL(-1, ATTACH, attach, .pid = subject, .mem_fd = proof);
	EXPECT_EQ(-EPERM, sample());
}

TEST_F(access, root_keeps_it)
{
	uint64_t before;

	ASSERT_EQ(0, attach_and_monitor());
	ASSERT_EQ(0, order(variant->before));
	ASSERT_EQ(0, order(variant->hide));
	before = FOUND(LATE, .in = "fault_here");
	await_rounds(3);
	EXPECT_LT(before, FOUND(LATE, .in = "fault_here"));
	EXPECT_EQ(0, findings->revoked_ns);
}

static uint64_t count_all(void)
{
	return FOUND(LATE) + FOUND(EXCUSED) + FOUND(BLOCKS) + FOUND(WAITS) +
	       FOUND(SYSCALLS) + samples_in(NULL);
}

static bool hears_nothing_after(int (*hide)(void))
{
	uint64_t before;

	WAIT_UNTIL(samples_in("work") && FOUND(SYSCALLS));
	if (findings->revoked_ns || order(hide))
		return false;
	await_rounds(2);
	before = count_all();
	/* To be dumpable again gives nothing back. */
	order(be_dumpable);
	order(start_visitors);
	await_rounds(20);
	return findings->revoked_ns && before == count_all();
}

TEST(nothing_is_recorded_once_it_is_undumpable)
{
	ASSERT_EQ(0, be_test_user());
	start_subject();
	strcpy(selection->rule.names, "*");
	ASSERT_EQ(0, attach_and_monitor());
	ASSERT_EQ(0, sample());
	EXPECT_TRUE(hears_nothing_after(be_private));
}

/* A change of the real id alone leaves a process dumpable. */
static int change_real_user(void)
{
	return setresuid(OTHER_UID, -1, -1);
}

static int shed_other_powers(void)
{
	struct __user_cap_header_struct header = {
		.version = _LINUX_CAPABILITY_VERSION_3
	};
	struct __user_cap_data_struct data[2] = {
		{ .effective = 1 << CAP_SETUID, .permitted = 1 << CAP_SETUID }
	};

	return syscall(SYS_capset, &header, data);
}

TEST(nothing_is_recorded_once_it_is_another_users)
{
	ASSERT_EQ(0, keep_setuid());
	ASSERT_EQ(0, shed_other_powers());
	start_subject();
	strcpy(selection->rule.names, "*");
	ASSERT_EQ(0, attach_and_monitor());
	ASSERT_EQ(0, sample());
	EXPECT_TRUE(hears_nothing_after(change_real_user));
}

static int exec_busy_shell(void)
{
	return execl("/bin/sh", "sh", "-c", "while :; do /bin/true; done",
		     NULL);
}

TEST(exec_ends_it)
{
	uint64_t before;

	start_subject();
	ASSERT_EQ(0, attach_and_monitor());
	ASSERT_EQ(0, sample());
	shared->order = exec_busy_shell;
	WAIT_UNTIL(__atomic_load_n(&findings->nr_execs, __ATOMIC_ACQUIRE));
	before = count_all();
	usleep(300000);
	EXPECT_EQ(before, count_all());
	EXPECT_EQ(0, findings->nr_children);
	EXPECT_EQ(0, CALL(target, PROFILE_STOP, profile_stop));
	EXPECT_EQ(-ESRCH, sample());
	kill_child(subject);
}

TEST(reused_id_is_another_process)
{
	struct clone_args heir = { .exit_signal = SIGCHLD,
				   .set_tid = (uintptr_t)&subject,
				   .set_tid_size = 1 };
	int proof;
	pid_t pid;

	start_subject();
	proof = open_proc(subject, "mem", O_RDWR);
	target = attach_to(subject);
	kill_child(subject);
	pid = syscall(SYS_clone3, &heir, sizeof(heir));
	if (!pid)
		_exit(pause());
	ASSERT_EQ(subject, pid);
	EXPECT_EQ(-ESRCH, monitor_running());
	EXPECT_EQ(-ESRCH, sample());
	EXPECT_EQ(-EPERM,
		  CALL(-1, ATTACH, attach, .pid = pid, .mem_fd = proof));
	kill_child(pid);
}

TEST_HARNESS_MAIN
