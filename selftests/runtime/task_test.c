// SPDX-License-Identifier: GPL-2.0-only
/* Tasks and delays. Runs on: host asan arm64 */
#include <limits.h>
#include <sys/mman.h>
#include <sys/time.h>

#include "kselftest_harness.h"
#include "support.h"

#define ATTR(...) ((struct mark_task_attr){ __VA_ARGS__ })

static MARK_DEFINE_EXCEPTION(jammed);

/* libc carves this from each stack that it is given. */
static __thread volatile char large_tls[300 << 10];

static void read_stats(void *stats)
{
	large_tls[0] = 1;
	mark_task_stats(NULL, stats);
}

static struct mark_task_stats stats_of(struct mark_task_attr attr)
{
	struct mark_task_stats stats = { 0 };

	run_task(attr, read_stats, &stats);
	return stats;
}

TEST(sizes_default_from_the_stack)
{
	struct mark_task_stats stats = stats_of(ATTR(0));

	EXPECT_EQ(256 << 10, stats.stack_size);
	stats = stats_of(ATTR(.stack_size = 640 << 10));
	EXPECT_EQ(640 << 10, stats.stack_size);
	EXPECT_EQ(64 << 10, stats.secondary_stack_size);
	EXPECT_EQ(640 << 10, stats.alloca_size);
	EXPECT_EQ(PTHREAD_STACK_MIN,
		  stats_of(ATTR(.stack_size = 1)).stack_size);
}

TEST(attribute_comes_before_the_environment)
{
	struct mark_task_stats stats;

	setenv("MARK_TASK_STACK", "1M", 1);
	setenv("MARK_SECONDARY_STACK", "8k", 1);
	stats = stats_of(ATTR(0));
	EXPECT_EQ(1 << 20, stats.stack_size);
	EXPECT_EQ(8 << 10, stats.secondary_stack_size);
	stats = stats_of(
		ATTR(.stack_size = 128 << 10, .secondary_stack_size = 1000));
	EXPECT_EQ(128 << 10, stats.stack_size);
	EXPECT_EQ(1008, stats.secondary_stack_size);
}

static NOINLINE __attribute__((no_sanitize_address)) void
fill_stack(void *bytes)
{
	volatile char *block = __builtin_alloca((size_t)bytes);

	for (size_t i = (size_t)bytes; i; i--)
		block[i - 1] = 0;
}

static size_t peak_after_filling(size_t size, size_t bytes)
{
	struct mark_task *task = mark_task_create(&ATTR(.stack_size = size),
						  fill_stack, (void *)bytes);
	struct mark_task_stats stats;

	WAIT_UNTIL(mark_task_done(task));
	mark_task_stats(task, &stats);
	mark_task_join(task);
	return stats.stack_peak;
}

TEST(whole_stack_is_usable_and_its_peak_is_read)
{
	const size_t size = 128 << 10, fills[] = { 20000, size - 512 };

	for (int i = 0; i < 2; i++) {
		size_t peak = peak_after_filling(size, fills[i]);

		EXPECT_LE(fills[i], peak);
		EXPECT_GE(fills[i] + 512, peak);
	}
}

static void *measure_plain_stack(void *unused)
{
	struct mark_task_stats before, after;

	mark_task_stats(NULL, &before);
	recurse(5000);
	mark_task_stats(NULL, &after);
	if (after.stack_peak < 1000000 || before.stack_peak > 1000000 ||
	    after.stack_peak >= after.stack_size)
		return NULL;
	return "fine";
}

TEST(other_threads_read_their_peak_too)
{
	pthread_t thread;
	void *result;

	EXPECT_NE(NULL, measure_plain_stack(NULL));
	ASSERT_EQ(0, pthread_create(&thread, NULL, measure_plain_stack, NULL));
	pthread_join(thread, &result);
	EXPECT_NE(NULL, result);
}

static void return_8k(void *stats)
{
	mark_ss_alloc(100);
	MARK_DEFER(read_stats, stats);

	memset(mark_ss_alloc(8 << 10), 1, 8 << 10);
}

TEST(each_secondary_stack_has_its_own_size_and_is_charged_once)
{
	struct mark_task_stats small, large;
	struct mark_occurrence e;

	ASSERT_TRUE(mark_task_join_guarded(
		mark_task_create(&ATTR(.secondary_stack_size = 4 << 10),
				 return_8k, &small),
		&e));
	EXPECT_EQ(&mark_storage_error, e.exception);
	run_task(ATTR(.secondary_stack_size = 1 << 20), return_8k, &large);
	EXPECT_EQ(112, small.secondary_stack_peak);
	EXPECT_EQ(112 + (8 << 10), large.secondary_stack_peak);
	EXPECT_GT(getpagesize(),
		  labs((long)(large.resident - small.resident) - (1020 << 10)));
}

static void print_name(void *unused)
{
	char name[16];

	pthread_getname_np(pthread_self(), name, sizeof(name));
	mark_ss_printf("%s", name);
}

TEST(secondary_stack_may_be_the_callers_buffer)
{
	static char buffer[64] __attribute__((aligned(16)));

	run_task(ATTR(.name = "a name longer than any that a task keeps",
		      .secondary_stack = buffer,
		      .secondary_stack_size = sizeof(buffer)),
		 print_name, NULL);
	EXPECT_STREQ("a name longer t", buffer);
}

static void jam(void *address)
{
	*(void **)address = mark_ss_alloc(1);
	mark_raise(jammed, "axis %d", 2);
}

static void join_jammed(void *address)
{
	mark_task_join(mark_task_create(NULL, jam, address));
}

TEST(join_raises_what_was_left_and_releases_the_task)
{
	void *inside;
	struct mark_occurrence e = outcome(join_jammed, &inside);
	unsigned char resident;

	EXPECT_EQ(&jammed, e.exception);
	EXPECT_STREQ("axis 2", e.message);
	EXPECT_STREQ(__FILE__, e.file);
	inside = (void *)((uintptr_t)inside & -(uintptr_t)getpagesize());
	EXPECT_EQ(-1, mincore(inside, 1, &resident));
}

static void exit_thread(void *unused)
{
	pthread_exit(NULL);
}

TEST(task_may_end_by_pthread_exit)
{
	struct mark_task *task = mark_task_create(NULL, exit_thread, NULL);

	WAIT_UNTIL(mark_task_done(task));
	EXPECT_FALSE(mark_task_join_guarded(task, NULL));
}

static void join_self(void *self)
{
	WAIT_UNTIL(__atomic_load_n((void **)self, __ATOMIC_ACQUIRE));
	mark_task_join(*(struct mark_task **)self);
}

static void join_nothing(void *unused)
{
	mark_task_join(NULL);
}

TEST(impossible_join_raises)
{
	struct mark_task *task = NULL;
	struct mark_occurrence e;

	EXPECT_EQ(&mark_program_error, outcome(join_nothing, NULL).exception);
	__atomic_store_n(&task, mark_task_create(NULL, join_self, &task),
			 __ATOMIC_RELEASE);
	WAIT_UNTIL(mark_task_done(task));
	ASSERT_TRUE(mark_task_join_guarded(task, &e));
	EXPECT_EQ(&mark_program_error, e.exception);
}

static int refusal(struct mark_task_attr attr, const char *words)
{
	if (mark_task_create(&attr, note, "") ||
	    !strstr(mark_last_error(), words))
		return 0;
	return errno;
}

TEST(wrong_attributes_are_refused_with_the_cause)
{
	EXPECT_EQ(ENOMEM, refusal(ATTR(.stack_size = SIZE_MAX), "any memory"));
	EXPECT_EQ(ENOMEM, refusal(ATTR(.secondary_stack_size = SIZE_MAX),
				  "any memory"));
	EXPECT_EQ(ENOMEM, refusal(ATTR(.alloca_size = SIZE_MAX), "any memory"));
	EXPECT_EQ(ENOMEM, refusal(ATTR(.stack_size = 1UL << 44), "leaves"));
	EXPECT_EQ(EINVAL, refusal(ATTR(.priority = 100), "priority 100"));
	EXPECT_EQ(EINVAL, refusal(ATTR(.priority = -1), "priority -1"));
	EXPECT_EQ(EINVAL, refusal(ATTR(.secondary_stack = trace),
				  "secondary_stack_size"));
	EXPECT_EQ(NULL, mark_task_create(NULL, NULL, NULL));
	EXPECT_EQ(EINVAL, errno);
}

static volatile sig_atomic_t ticks;

static void on_tick(int signo)
{
	ticks++;
}

TEST(delays_are_never_early_whatever_signals_come)
{
	struct itimerval often = { { 0, 500 }, { 0, 500 } };
	struct sigaction action = { .sa_handler = on_tick };
	uint64_t deadline = mark_clock();

	sigaction(SIGALRM, &action, NULL);
	setitimer(ITIMER_REAL, &often, NULL);
	while (ticks < 50) {
		deadline += 3000000;
		mark_delay_until(deadline);
		ASSERT_LE(deadline, mark_clock());
		deadline = mark_clock() + 3000000;
		mark_delay(3000000);
		ASSERT_LE(deadline, mark_clock());
	}
}

/* Were any of these taken as a long time, the harness would time out. */
TEST(times_that_have_passed_return)
{
	struct timespec now;
	uint64_t before = mark_clock();

	mark_delay(0);
	mark_delay(INT64_MIN);
	mark_delay_until(0);
	clock_gettime(CLOCK_MONOTONIC, &now);
	EXPECT_LE(before, now.tv_sec * 1000000000ULL + now.tv_nsec);
	EXPECT_GE(mark_clock(), now.tv_sec * 1000000000ULL + now.tv_nsec);
}

static void sleep_for_ever(void *by_deadline)
{
	if (by_deadline)
		mark_delay_until(MARK_FOREVER);
	else
		mark_delay(MARK_FOREVER);
}

TEST(longest_delays_do_not_wrap)
{
	struct mark_task *until = mark_task_create(NULL, sleep_for_ever, "yes");
	struct mark_task *relative =
		mark_task_create(NULL, sleep_for_ever, NULL);

	mark_delay(50000000);
	EXPECT_FALSE(mark_task_done(until));
	EXPECT_FALSE(mark_task_done(relative));
}

TEST_HARNESS_MAIN
