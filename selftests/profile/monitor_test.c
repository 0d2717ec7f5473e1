// SPDX-License-Identifier: GPL-2.0-only
/*
 * What a monitor records, and in which slot and tree.
 * Runs on: 6.1 6.12 debug
 */
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "kselftest_harness.h"
#include "monitored.h"
#include "unwind/objects.h"

#define ANONYMOUS MARKPOOL_MAPPING_ANONYMOUS
#define TAG(kind, allowed, signal) \
	MARKPOOL_EVENT(MARKPOOL_EVENT_##kind, NUMBER, allowed, signal)
/* The faults of fault_here() itself, and not those on its code or its stack. */
#define HERE(tree, ...) \
	FOUND(tree, .in = "fault_here", .mapping = ANONYMOUS, __VA_ARGS__)

/* dladdr() names these, so they are not static. */
#define VISIBLE __attribute__((noipa))

VISIBLE int fault_five_times(void)
{
	prctl(PR_SET_NAME, "servo");
	take_slot(FIRST);
	fault_here(5);
	return 0;
}

TEST(late_fault_has_its_stack_thread_and_mapping)
{
	ASSERT_EQ(0, run_monitored(fault_five_times, 0));
	EXPECT_EQ(5,
		  HERE(LATE, .tid = subject, .thread = "servo",
		       .phase = MARKPOOL_PHASE_LATE, .tag = TAG(FAULT, 0, 0)));
	EXPECT_EQ(5,
		  FOUND(LATE, .in = "fault_five_times", .mapping = ANONYMOUS));
	EXPECT_EQ(0, HERE(LATE, .with = MARKPOOL_KIND_CUT));
	EXPECT_LE(PAGES(5), HERE(LATE, .note = MARKPOOL_NOTE_EXTENT));
	EXPECT_NE(0, HERE(LATE, .note = MARKPOOL_NOTE_TOUCHED));
	EXPECT_EQ(0, FOUND(EXCUSED));
	EXPECT_EQ(FOUND(LATE), slots->threads[FIRST].faults_seen);
	/* Those from before it had a slot. */
	EXPECT_LT(0, slots->threads[SHARED].faults_unchecked);
	EXPECT_EQ(0, slots->threads[SHARED].faults_seen);
}

static int fault_in_each_phase(void)
{
	struct markpool_process_slot *process = &slots->processes[0];
	struct markpool_thread_slot *thread = &slots->threads[FIRST];

	process->sealed_ns = MARKPOOL_NEVER;
	take_slot(FIRST);
	fault_here(1);
	thread->due_ns = MARKPOOL_NEVER;
	process->sealed_ns = 0;
	fault_here(2);
	thread->due_ns = MARKPOOL_NEVER - 1;
	fault_here(4);
	local.bypass = 1;
	thread->due_ns = 0;
	fault_here(8);
	process->signals = 3;
	process->reprieve_ns = MARKPOOL_NEVER;
	local.bypass = 0;
	fault_here(16);
	return 0;
}

TEST(slots_decide_the_phase)
{
	const struct markpool_thread_slot *thread;

	ASSERT_EQ(0, run_monitored(fault_in_each_phase, 0));
	thread = &slots->threads[FIRST];
	EXPECT_EQ(0, FOUND(LATE));
	EXPECT_EQ(4, HERE(EXCUSED, .phase = MARKPOOL_PHASE_WARMUP));
	EXPECT_EQ(16, HERE(EXCUSED, .phase = MARKPOOL_PHASE_SHUTDOWN,
			   .tag = TAG(FAULT, 0, 3)));
	EXPECT_EQ(20, HERE(EXCUSED));
	EXPECT_EQ(2, thread->faults_unchecked);
	EXPECT_EQ(1 << MARKPOOL_EVENT_FAULT, thread->warm_up);
	EXPECT_LE(31, thread->faults_seen);
}

VISIBLE int fault_under_allowed_caller(void)
{
	fault_here(3);
	return 0;
}

static int allow_by_caller(void)
{
	const struct markpool_code *code = &mark_objects()->map.objects[0];
	static struct markpool_range range = { .length = 16 };

	range.frame = code->frame +
		      ((uintptr_t)fault_under_allowed_caller - code->start);
	view->ranges = (uintptr_t)&range;
	view->nr_ranges = 1;
	take_slot(FIRST);
	range.kinds = 1 << MARKPOOL_EVENT_FAULT;
	fault_under_allowed_caller();
	fault_here(1);
	range.kinds = 1 << MARKPOOL_EVENT_FAULT | MARKPOOL_RANGE_INNERMOST;
	fault_under_allowed_caller();
	range.kinds = 1 << MARKPOOL_EVENT_BLOCK;
	return fault_under_allowed_caller();
}

TEST(range_excuses_its_own_kind)
{
	ASSERT_EQ(0, run_monitored(allow_by_caller, 0));
	EXPECT_EQ(3, HERE(EXCUSED, .tag = TAG(FAULT, 1, 0)));
	EXPECT_EQ(7, HERE(LATE));
}

VISIBLE int sleep_here(void)
{
	return usleep(2000) + 1;
}

VISIBLE int sleep_unseen(void)
{
	return usleep(1000) + 1;
}

VISIBLE int yield_here(void)
{
	return sched_yield() + 1;
}

static int sleep_and_yield(void)
{
	cpu_set_t one = { 0 };
	pid_t rival;

	CPU_SET(0, &one);
	sched_setaffinity(0, sizeof(one), &one);
	rival = fork();
	while (!rival)
		sched_yield();
	/* A fault on its code could sleep. */
	yield_here();
	sleep_unseen();
	take_slot(FIRST);
	for (int i = 0; i < 3; i++)
		sleep_here();
	for (int i = 0; i < 20; i++)
		yield_here();
	local.bypass = 1;
	sleep_unseen();
	return kill_child(rival) != 128 + SIGKILL;
}

TEST(late_sleep_is_recorded_and_a_preemption_is_not)
{
	ASSERT_EQ(0, run_monitored(sleep_and_yield, 0));
	/* A slow guest can let a timer expire before the thread has slept. */
	EXPECT_LE(1, FOUND(BLOCKS, .in = "sleep_here", .tid = subject,
			   .tag = TAG(BLOCK, 0, 0)));
	EXPECT_EQ(0, FOUND(BLOCKS, .in = "sleep_unseen"));
	EXPECT_EQ(0, FOUND(BLOCKS, .in = "yield_here"));
	EXPECT_EQ(0, slots->threads[FIRST].warm_up);
}

VISIBLE int call_here(void)
{
	return (int)syscall(SYS_getppid) + 1;
}

/* Once as ordinary code, twice as real-time code, and four times in a scope. */
static int call_in_each_context(void)
{
	take_slot(FIRST);
	call_here();
	slots->threads[FIRST].realtime = 1;
	for (int i = 0; i < 6; i++) {
		slots->threads[FIRST].scope.depth = i >= 2;
		call_here();
	}
	local.bypass = 1;
	return !call_here();
}

TEST(system_calls_are_recorded_in_the_code_that_was_asked_for)
{
	static const unsigned int flags[] = { 0, MARKPOOL_MONITOR_SYSCALLS,
					      MARKPOOL_MONITOR_SCOPE_SYSCALLS };

	for (unsigned int i = 0; i < ARRAY_SIZE(flags); i++) {
		ASSERT_EQ(0, run_monitored(call_in_each_context, flags[i]));
		EXPECT_EQ(2 * i, FOUND(SYSCALLS, .in = "call_here",
				       .with = MARKPOOL_KIND_SYSCALL));
		end_monitor();
	}
}

static void *second_thread(void *unused)
{
	take_slot(SECOND);
	fault_here(2);
	return NULL;
}

static int start_thread_and_raw_child(void)
{
	pthread_t thread;
	unsigned int seen;
	pid_t raw;

	pthread_create(&thread, NULL, second_thread, NULL);
	pthread_join(thread, NULL);
	take_slot(FIRST);
	seen = slots->threads[FIRST].faults_seen;
	raw = syscall(SYS_clone, SIGCHLD, 0L, 0L, 0L, 0L);
	if (!raw) {
		/* So that its own copy of errno is made elsewhere. */
		errno = 0;
		fault_here(100);
		_exit(0);
	}
	return wait_for(raw) || slots->threads[FIRST].faults_seen - seen >= 100;
}

TEST(threads_and_children_are_followed)
{
	ASSERT_EQ(0, run_monitored(start_thread_and_raw_child, 0));
	EXPECT_EQ(2, HERE(LATE, .tid = slots->threads[SECOND].tid));
	EXPECT_EQ(0, HERE(LATE, .tid = subject));
	EXPECT_EQ(102, HERE(LATE));
}

static int child_extends_its_map(void)
{
	struct markpool_codemap *map = &mark_objects()->map;
	uint32_t last = map->nr_objects;
	pid_t grandchild = fork();

	if (grandchild)
		return wait_for(grandchild);
	/* As if the program's own code had been loaded only now. */
	map->objects[last] = map->objects[0];
	map->objects[0].start = 0;
	map->nr_objects++;
	_exit(fault_five_times());
}

TEST(child_is_unwound_by_its_own_map)
{
	ASSERT_EQ(0, run_monitored(child_extends_its_map, 0));
	EXPECT_EQ(5,
		  FOUND(LATE, .in = "fault_five_times", .mapping = ANONYMOUS));
}

static int lose_the_view(void)
{
	view->shared_slot = FIRST;
	fault_here(1);
	munmap(view, PAGES(1));
	fault_here(50);
	return 0;
}

TEST(unreadable_memory_loses_no_fault)
{
	struct markpool_monitor request;

	ASSERT_EQ(0, run_monitored(lose_the_view, 0));
	EXPECT_LE(51, FOUND(LATE, .mapping = ANONYMOUS));
	end_monitor();

	start_child(fault_five_times);
	request = monitor_request();
	request.local_offset = INT64_MIN;
	target = attach_to(subject);
	ASSERT_EQ(0, abi_call(target, MARKPOOL_IOC_MONITOR, &request));
	ASSERT_EQ(0, resume(subject));
	EXPECT_LE(5, slots->threads[SHARED].faults_unchecked);
}

static void scramble(void *start, size_t bytes, size_t count)
{
	while (count--)
		((unsigned char *)start)[random() % bytes] = random();
}

static int fault_with_nonsense(void)
{
	static const uint64_t wild[] = { 1, 0xffff888000000000, UINT64_MAX };
	struct markpool_codemap *map = (void *)fill_private(sizeof(*map));
	const struct markpool_codemap *sound = &mark_objects()->map;

	for (int round = 0; round < 100; round++) {
		memcpy(map, sound,
		       (char *)&sound->objects[sound->nr_objects] -
			       (char *)sound);
		scramble(map->objects, 4 * sizeof(*map->objects), round % 10);
		scramble(map->object_hints, sizeof(map->object_hints), 1000);
		map->nr_objects = round % 2 ? UINT32_MAX : map->nr_objects;
		view->codemap = round % 7 < 3 ? wild[round % 7] :
						(uintptr_t)map;
		view->ranges = round % 5 < 3 ? wild[round % 5] : (uintptr_t)map;
		view->nr_ranges = random() * random();
		view->shared_slot = random() * random();
		local.slot = round % 3 ? random() : 0;
		scramble(slots, sizeof(*slots), 2000);
		fault_here(1);
		/* A short sleep can be over before it begins, and later slots check nothing. */
		usleep(round < 10 ? 20000 : 100);
	}
	return 0;
}

/* Counting checks that a tree is sound, and has no kernel address. */
TEST(nonsense_in_slots_views_and_maps_does_no_harm)
{
	ASSERT_EQ(0, run_monitored(fault_with_nonsense, 0));
	EXPECT_LT(0, FOUND(LATE) + FOUND(EXCUSED));
	EXPECT_LT(0, FOUND(BLOCKS));
}

static int fault_and_run_on(void)
{
	struct sched_param top = { 99 };
	char *page = map_private(PAGES(1));

	/* Not even on PREEMPT_RT may the signal wait for this thread. */
	sched_setscheduler(0, SCHED_FIFO, &top);
	slots->threads[FIRST].due_ns = MARKPOOL_NEVER;
	take_slot(FIRST);
	slots->threads[FIRST].due_ns = 0;
	__atomic_store_n(page, 1, __ATOMIC_SEQ_CST);
	__atomic_store_n(&slots->threads[FIRST].warm_up, 1, __ATOMIC_SEQ_CST);
	return 0;
}

static int block_and_fault(void)
{
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	return fault_and_run_on();
}

static void fault_and_exit(int number)
{
	fault_here(40);
	_exit(42);
}

static int handle_and_fault(void)
{
	signal(SIGABRT, fault_and_exit);
	return fault_and_run_on();
}

static int fault_unchecked(void)
{
	fault_here(1);
	return 0;
}

TEST(abort_stops_the_thread_before_it_runs_on)
{
	EXPECT_EQ(128 + SIGABRT,
		  run_monitored(fault_and_run_on, MARKPOOL_MONITOR_ABORT));
	EXPECT_EQ(0, slots->threads[FIRST].warm_up);
	EXPECT_EQ(1, FOUND(LATE));
	EXPECT_EQ(128 + SIGKILL,
		  run_monitored(block_and_fault, MARKPOOL_MONITOR_ABORT));
	EXPECT_EQ(0, slots->threads[FIRST].warm_up);
	EXPECT_EQ(42, run_monitored(handle_and_fault, MARKPOOL_MONITOR_ABORT));
	EXPECT_EQ(0, run_monitored(fault_unchecked, MARKPOOL_MONITOR_ABORT));
}

TEST_HARNESS_MAIN
