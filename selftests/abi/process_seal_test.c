// SPDX-License-Identifier: GPL-2.0-only
/*
 * The process seal: what it holds, what it lists, and that nothing faults after.
 * Runs on: 6.1 6.12
 */
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>

#include "abi.h"
#include "kselftest_harness.h"

#define NR_THREADS 32
#define STACK_SIZE MIB(8)
#define DEPTH (256 << 10)

static char data[256 << 10] = { 1 };
static char bss[256 << 10];
static struct markpool_gap gaps[256];

static int seal_listing_gaps(struct markpool_seal_process *request)
{
	*request = seal_request();
	request->gaps = (uintptr_t)gaps;
	request->max_gaps = ARRAY_SIZE(gaps);
	return abi_call(-1, MARKPOOL_IOC_SEAL_PROCESS, request);
}

/* All zeroes if @address is in no gap. */
static struct markpool_gap gap_at(const void *address)
{
	for (size_t i = 0; i < ARRAY_SIZE(gaps); i++)
		if ((uintptr_t)address - gaps[i].address < gaps[i].bytes)
			return gaps[i];
	return (struct markpool_gap){};
}

static __attribute__((noinline)) void use_stack(size_t bytes)
{
	touch_pages(__builtin_alloca(bytes), bytes);
}

/* Writes all kinds of private memory, and runs code that has not run before. */
static void work(char *mapping, size_t bytes)
{
	char text[64];

	touch_pages(data, sizeof(data));
	touch_pages(bss, sizeof(bss));
	touch_pages(mapping, bytes);
	use_stack(512 << 10);
	snprintf(text, sizeof(text), "%a %g", strtod("1e9", NULL), 0.5);
}

/* The faults that work() takes, around a fork() and a system(). */
static long faults_through_children(char *mapping, size_t bytes)
{
	long before = thread_faults();
	pid_t child;

	work(mapping, bytes);
	child = fork();
	if (!child) {
		raise(SIGSTOP);
		_exit(0);
	}
	if (!wait_stopped(child))
		return -1;
	work(mapping, bytes);
	/* NOLINTNEXTLINE(cert-env33-c): system() is what is under test. */
	if (resume(child) || system("exit 0"))
		return -1;
	work(mapping, bytes);
	return thread_faults() - before;
}

TEST(nothing_faults_through_fork_and_system)
{
	char *mapping = map_private(MIB(1));

	ASSERT_EQ(0, process_seal());
	EXPECT_EQ(0, faults_through_children(mapping, MIB(1)));
}

TEST(mlockall_alone_does_fault)
{
	char *mapping = map_private(MIB(1));
	long faults;

	work(mapping, MIB(1));
	ASSERT_EQ(0, mlockall(MCL_CURRENT | MCL_FUTURE));
	faults = faults_through_children(mapping, MIB(1));
	TH_LOG("%ld faults under mlockall()", faults);
	EXPECT_LE((long)(MIB(1) / PAGES(1)), faults);
}

TEST(daemon_pins_the_pool_that_it_inherited)
{
	char *pool = pool_committed(MIB(1), 0);
	pid_t child;

	ASSERT_EQ(0, process_seal());
	child = fork();
	if (!child) {
		EXPECT_EQ(0, info_of(NULL).out_state);
		EXPECT_EQ(0, process_seal());
		EXPECT_EQ(0, faults_through_children(pool, MIB(1)));
		_exit(_metadata->exit_code);
	}
	EXPECT_EQ(0, wait_for(child));
}

TEST(second_seal_takes_in_new_mappings_and_lets_go_of_old)
{
	char *old = map_private(MIB(2)), *new;
	long pins = pinned_pages();
	uint64_t bytes;

	ASSERT_EQ(0, process_seal());
	bytes = info_of(NULL).out_pinned_bytes;
	new = map_private(MIB(1));
	ASSERT_EQ(0, munmap(old, MIB(2)));
	ASSERT_EQ(0, process_seal());
	EXPECT_EQ(bytes - MIB(1), info_of(NULL).out_pinned_bytes);
	EXPECT_EQ(bytes - MIB(1), PAGES(pinned_pages() - pins));
	EXPECT_EQ(0, faults_through_children(new, MIB(1)));
}

TEST(dry_run_counts_and_pins_nothing)
{
	struct markpool_seal_process dry = seal_request(), real = dry;

	dry.flags = MARKPOOL_SEAL_PROCESS_DRY_RUN;
	ASSERT_NE(NULL, pool_committed(MIB(4), 0));
	ASSERT_EQ(0, abi_call(-1, MARKPOOL_IOC_SEAL_PROCESS, &dry));
	EXPECT_EQ(0, info_of(NULL).out_state);
	EXPECT_EQ(MIB(4), info_of(NULL).out_pinned_bytes);

	ASSERT_EQ(0, abi_call(-1, MARKPOOL_IOC_SEAL_PROCESS, &real));
	EXPECT_EQ(dry.out_pinned_bytes, real.out_pinned_bytes);
	EXPECT_EQ(dry.out_nr_gaps, real.out_nr_gaps);
	EXPECT_EQ(MIB(4) + real.out_pinned_bytes,
		  info_of(NULL).out_pinned_bytes);
}

static void *wait_for_ever(void *started)
{
	pthread_barrier_wait(started);
	pause();
	return NULL;
}

/* Whether the mapping that starts at @start has @flag among its VmFlags. */
static bool has_flag(const void *start, const char *flag)
{
	static char text[256 << 10];
	char heading[32], *at;

	snprintf(heading, sizeof(heading), "\n%lx-", (unsigned long)start);
	read_file("/proc/self/smaps", text, sizeof(text));
	at = strstr(strstr(text, heading), "VmFlags:");
	*strchr(at, '\n') = '\0';
	return strstr(at, flag);
}

TEST(dry_run_changes_no_mapping_and_a_seal_does)
{
	struct markpool_seal_process request = seal_request();
	char *guard = map_private(MIB(8)), *stack = guard + PAGES(1);
	char *shared = map_shared(PAGES(4));
	pthread_barrier_t started;
	pthread_attr_t attr;
	pthread_t thread;

	ASSERT_EQ(0, mprotect(guard, PAGES(1), PROT_NONE));
	pthread_barrier_init(&started, NULL, 2);
	pthread_attr_init(&attr);
	pthread_attr_setstack(&attr, stack, MIB(8) - PAGES(1));
	ASSERT_EQ(0, pthread_create(&thread, &attr, wait_for_ever, &started));
	pthread_barrier_wait(&started);
	for (int dry = 1; dry >= 0; dry--) {
		request.flags = MARKPOOL_SEAL_PROCESS_LOCK_SHARED |
				(dry ? MARKPOOL_SEAL_PROCESS_DRY_RUN : 0);
		ASSERT_EQ(0, abi_call(-1, MARKPOOL_IOC_SEAL_PROCESS, &request));
		EXPECT_EQ(!dry, has_flag(stack, " nh"));
		EXPECT_EQ(!dry, has_flag(shared, " lo"));
	}
}

TEST(bad_lists_of_stacks_are_refused)
{
	const struct markpool_extent overlapping[] = { { MIB(1), MIB(2) },
						       { MIB(2), MIB(1) } };
	struct markpool_seal_process request = seal_request();

	request.nr_stacks = ARRAY_SIZE(overlapping);
	EXPECT_EQ(-EFAULT, abi_call(-1, MARKPOOL_IOC_SEAL_PROCESS, &request));
	request.stacks = (uintptr_t)overlapping;
	EXPECT_EQ(-EINVAL, abi_call(-1, MARKPOOL_IOC_SEAL_PROCESS, &request));
	request.nr_stacks = 1;
	request.reserved2 = 1;
	EXPECT_EQ(-EOPNOTSUPP,
		  abi_call(-1, MARKPOOL_IOC_SEAL_PROCESS, &request));
}

TEST(what_cannot_be_held_is_listed)
{
	char *shared = map_shared(PAGES(2)), *guard = map_private(PAGES(3));
	char *pool = pool_committed(PAGES(2), 0), *file;
	int fd = memfd_create("short", 0);
	struct markpool_seal_process request;

	ASSERT_EQ(0, mprotect(guard + PAGES(1), PAGES(1), PROT_NONE));
	ASSERT_EQ(0, pool_seal(pool, MARKPOOL_SEAL_ALLOC, 0, PAGES(1)));
	ASSERT_EQ(0, ftruncate(fd, 1));
	file = mmap(NULL, PAGES(4), PROT_READ, MAP_PRIVATE, fd, 0);
	ASSERT_EQ(0, seal_listing_gaps(&request));

	EXPECT_EQ(MARKPOOL_GAP_SHARED, gap_at(shared).reason);
	EXPECT_EQ(MARKPOOL_GAP_NO_ACCESS, gap_at(guard + PAGES(1)).reason);
	EXPECT_EQ(PAGES(1), gap_at(guard + PAGES(1)).bytes);
	EXPECT_EQ(MARKPOOL_GAP_SPECIAL, gap_at(find_mapping("[vvar]")).reason);
	EXPECT_EQ(MARKPOOL_GAP_REFUSED, gap_at(file + PAGES(1)).reason);
	EXPECT_EQ(PAGES(3), gap_at(file + PAGES(1)).bytes);
	EXPECT_EQ(0, gap_at(file).reason);
	EXPECT_EQ(0, gap_at(find_mapping("[vdso]")).reason);
	EXPECT_EQ(0, gap_at(pool).reason);
	EXPECT_EQ(0, gap_at(anchor_page()).reason);
	EXPECT_NE(0, gaps[request.out_nr_gaps - 1].bytes);
	EXPECT_EQ(0, gaps[request.out_nr_gaps].bytes);
}

TEST(list_of_gaps_stays_within_its_array)
{
	struct markpool_seal_process request = seal_request();

	map_shared(PAGES(1));
	request.max_gaps = 1;
	EXPECT_EQ(-EFAULT, abi_call(-1, MARKPOOL_IOC_SEAL_PROCESS, &request));
	EXPECT_EQ(0, info_of(NULL).out_state);

	request.gaps = (uintptr_t)gaps;
	ASSERT_EQ(0, abi_call(-1, MARKPOOL_IOC_SEAL_PROCESS, &request));
	EXPECT_LT(1, request.out_nr_gaps);
	EXPECT_NE(0, gaps[0].bytes);
	EXPECT_EQ(0, gaps[1].bytes);
}

TEST(main_stack_grows_no_further_than_its_limit)
{
	struct markpool_seal_process request = seal_request();

	ASSERT_EQ(0,
		  setrlimit(RLIMIT_STACK, &(struct rlimit){ MIB(2), MIB(2) }));
	request.main_stack_bytes = UINT64_MAX;
	ASSERT_EQ(0, abi_call(-1, MARKPOOL_IOC_SEAL_PROCESS, &request));
	EXPECT_EQ(1, request.out_nr_stacks);
	EXPECT_EQ(MIB(2), request.out_stack_bytes);
	EXPECT_EQ(MIB(2), request.out_stack_pinned_bytes);
}

/* A thread that uses @before bytes of stack, and after the seal @after. */
struct worker {
	pthread_t thread;
	pthread_barrier_t *barrier;
	size_t before;
	size_t after;
	char *top;
	long faults;
};

static void *worker_run(void *arg)
{
	struct worker *worker = arg;
	long faults;

	worker->top = __builtin_frame_address(0);
	use_stack(worker->before);
	pthread_barrier_wait(worker->barrier);
	pthread_barrier_wait(worker->barrier);
	faults = thread_faults();
	use_stack(worker->after);
	worker->faults = thread_faults() - faults;
	return NULL;
}

static int worker_start(struct worker *worker, pthread_barrier_t *barrier)
{
	pthread_attr_t attr;

	worker->barrier = barrier;
	pthread_attr_init(&attr);
	pthread_attr_setstacksize(&attr, STACK_SIZE);
	return pthread_create(&worker->thread, &attr, worker_run, worker);
}

TEST(many_threads_fit_beside_a_large_pool)
{
	struct worker workers[2 * NR_THREADS] = {};
	struct markpool_seal_process request;
	pthread_barrier_t early, late;

	/* A huge page that a thread has touched already would be charged whole. */
	ASSERT_EQ(0, prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0));
	ASSERT_EQ(0, become_user(TEST_UID, MIB(80)));
	ASSERT_NE(NULL, pool_committed(MIB(64), 0));
	pthread_barrier_init(&early, NULL, NR_THREADS + 1);
	for (int i = 0; i < NR_THREADS; i++) {
		workers[i].after = DEPTH - (16 << 10);
		ASSERT_EQ(0, worker_start(&workers[i], &early));
	}
	pthread_barrier_wait(&early);
	ASSERT_EQ(0, prctl(PR_SET_THP_DISABLE, 0, 0, 0, 0));

	ASSERT_EQ(0, seal_listing_gaps(&request));
	EXPECT_EQ(NR_THREADS + 1, request.out_nr_stacks);
	EXPECT_LE(NR_THREADS * STACK_SIZE + MIB(1), request.out_stack_bytes);
	EXPECT_LE(NR_THREADS * DEPTH + MIB(1), request.out_stack_pinned_bytes);
	EXPECT_GT(MIB(12), request.out_stack_pinned_bytes);
	EXPECT_EQ(MARKPOOL_GAP_STACK, gap_at(workers[0].top - MIB(1)).reason);

	/* Threads that start after the seal need nothing of the limit. */
	pthread_barrier_init(&late, NULL, NR_THREADS + 1);
	for (int i = NR_THREADS; i < 2 * NR_THREADS; i++)
		ASSERT_EQ(0, worker_start(&workers[i], &late));
	pthread_barrier_wait(&early);
	for (int i = 0; i < NR_THREADS; i++) {
		pthread_join(workers[i].thread, NULL);
		EXPECT_EQ(0, workers[i].faults);
	}
}

TEST(stack_that_a_thread_has_used_is_held)
{
	struct worker worker = { .before = MIB(1), .after = MIB(1) };
	pthread_barrier_t barrier;
	pid_t child;

	pthread_barrier_init(&barrier, NULL, 2);
	ASSERT_EQ(0, worker_start(&worker, &barrier));
	pthread_barrier_wait(&barrier);
	ASSERT_EQ(0, process_seal());
	child = fork();
	if (!child)
		_exit(0);
	EXPECT_EQ(0, wait_for(child));
	pthread_barrier_wait(&barrier);
	pthread_join(worker.thread, NULL);
	EXPECT_EQ(0, worker.faults);
}

static void *seal_from_thread(void *err)
{
	*(int *)err = process_seal();
	return NULL;
}

TEST(any_thread_may_seal_and_a_heap_is_no_stack)
{
	char *heap = map_private(MIB(2) + PAGES(2)) + PAGES(2);
	pthread_attr_t attr;
	pthread_t thread;
	int err = 1;

	/* Whatever the kernel put below it, now it is not a guard. */
	ASSERT_EQ(0, mprotect(heap - PAGES(1), PAGES(1), PROT_READ));
	pthread_attr_init(&attr);
	pthread_attr_setstack(&attr, heap + MIB(1), MIB(1));
	ASSERT_EQ(0, pthread_create(&thread, &attr, seal_from_thread, &err));
	pthread_join(thread, NULL);
	EXPECT_EQ(0, err);
	EXPECT_EQ(0, faults_through_children(heap, MIB(2)));
}

TEST_HARNESS_MAIN
