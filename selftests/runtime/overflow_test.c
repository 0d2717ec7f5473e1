// SPDX-License-Identifier: GPL-2.0-only
/* Stack overflow, and the faults that are not one. Runs on: host arm64 6.12 */
#include <fenv.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "dying.h"
#include "kselftest_harness.h"
#include "support.h"

#define SMALL \
	((struct mark_task_attr){ .name = "servo", .stack_size = 128 << 10 })
#define IN_SERVO "stack overflow in task \"servo\" (128 KiB)"

static void overflow_thrice(void *expected)
{
	for (int i = 0; i < 3; i++) {
		struct mark_occurrence e = outcome(overflow, NULL);

		if (e.exception != &mark_storage_error ||
		    strcmp(e.message, expected))
			mark_raise(mark_program_error, "got: %s", e.message);
	}
}

TEST(task_overflows_as_often_as_it_likes)
{
	run_task(SMALL, overflow_thrice, IN_SERVO);
}

static void join_an_overflow(void *unused)
{
	run_task(SMALL, overflow, NULL);
}

TEST(unhandled_overflow_reaches_the_joiner)
{
	struct mark_occurrence e = outcome(join_an_overflow, NULL);

	EXPECT_STREQ(IN_SERVO, e.message);
}

TEST(main_thread_overflows_at_its_setting)
{
	struct rlimit before, after;

	getrlimit(RLIMIT_STACK, &before);
	setenv("MARK_STACK", "512K", 1);
	pthread_setname_np(pthread_self(), "first");
	overflow_thrice("stack overflow in thread \"first\" (512 KiB)");
	getrlimit(RLIMIT_STACK, &after);
	EXPECT_EQ(before.rlim_cur, after.rlim_cur);
}

TEST(main_thread_overflows_at_the_resource_limit)
{
	struct rlimit limit = { 8 << 20, 8 << 20 };

	ASSERT_EQ(0, setrlimit(RLIMIT_STACK, &limit));
	setenv("MARK_STACK", "1G", 1);
	pthread_setname_np(pthread_self(), "first");
	overflow_thrice("stack overflow in thread \"first\" (8 MiB)");
}

static void *overflow_in_thread(void *unused)
{
	sigset_t all;

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, NULL);
	pthread_setname_np(pthread_self(), "plain");
	overflow_thrice("stack overflow in thread \"plain\" (256 KiB)");
	return NULL;
}

TEST(plain_thread_overflows_even_with_signals_blocked)
{
	pthread_attr_t attr;
	pthread_t thread;

	pthread_attr_init(&attr);
	pthread_attr_setstacksize(&attr, 256 << 10);
	ASSERT_EQ(0, pthread_create(&thread, &attr, overflow_in_thread, NULL));
	EXPECT_EQ(0, pthread_join(thread, NULL));
}

static int holding, released;

/* Keeps a pattern in its stack, its secondary stack and its TLS. */
static void hold_patterns(void *unused)
{
	char *result = memset(mark_ss_alloc(8192), 'p', 8192);
	char local[8192];

	memset(local, 'p', sizeof(local));
	note("kept");
	__atomic_add_fetch(&holding, 1, __ATOMIC_SEQ_CST);
	WAIT_UNTIL(__atomic_load_n(&released, __ATOMIC_SEQ_CST));
	__asm__ __volatile__("" : : "r"(local) : "memory");
	if (memcmp(local, result, sizeof(local)) || strcmp(trace, "kept"))
		mark_raise(mark_program_error, "harmed");
}

static void overflow_between_two(void *tasks)
{
	struct mark_task **neighbours = tasks;

	neighbours[1] = mark_task_create(&SMALL, hold_patterns, NULL);
	WAIT_UNTIL(__atomic_load_n(&holding, __ATOMIC_SEQ_CST) == 2);
	overflow_thrice(IN_SERVO);
}

/* One neighbour lies above the overflowing stack and one below. */
TEST(neighbouring_stacks_stay_intact)
{
	struct mark_task *neighbours[2];

	neighbours[0] = mark_task_create(&SMALL, hold_patterns, NULL);
	run_task(SMALL, overflow_between_two, neighbours);
	__atomic_store_n(&released, 1, __ATOMIC_SEQ_CST);
	EXPECT_FALSE(mark_task_join_guarded(neighbours[0], NULL));
	EXPECT_FALSE(mark_task_join_guarded(neighbours[1], NULL));
}

static volatile long entered, cleaned;

static void count(void *unused)
{
	cleaned++;
}

static NOINLINE void recurse_deferring(void *unused)
{
	MARK_DEFER(count, NULL);

	if (++entered)
		recurse_deferring(NULL);
}

static void overflow_deferring(void *unused)
{
	outcome(recurse_deferring, NULL);
}

TEST(every_deferred_call_runs)
{
	run_task(SMALL, overflow_deferring, NULL);
	EXPECT_LT(500, entered);
	/* The overflow may fall between the last push and its count. */
	EXPECT_GE(1, cleaned - entered);
	EXPECT_LE(entered, cleaned);
}

static NOINLINE void recurse_reraising(void *unused)
{
	MARK_TRY {
		if (++entered)
			recurse_reraising(NULL);
	}
	MARK_CATCH(mark_storage_error, e) {
		mark_raise(mark_storage_error, "again: %x", e->line);
	}
	MARK_END;
}

static NOINLINE void recurse_guarded(void *unused)
{
	struct mark_occurrence e;

	if (mark_call_guarded(recurse_guarded, NULL, &e))
		mark_reraise(&e);
}

static NOINLINE void recurse_allocating(void *unused)
{
	MARK_FRAME;
	MARK_SS_SCOPE;

	mark_alloca(1);
	if (mark_ss_printf("%ld", ++entered))
		recurse_allocating(NULL);
}

static void (*shifted)(void *);

/* Moves the end of the stack through every place in a frame. */
static void shift_and_call(void *bytes)
{
	void *shift = __builtin_alloca((uintptr_t)bytes);

	shifted(NULL);
	__asm__ __volatile__("" : : "r"(shift));
}

TEST(overflow_inside_a_raise_or_a_scope_is_raised_too)
{
	void (*const recursions[])(void *) = { recurse_reraising,
					       recurse_guarded,
					       recurse_allocating };
	struct mark_task_attr attr = { .stack_size = 1,
				       .secondary_stack_size = 256 << 10 };
	struct mark_occurrence e;

	for (int i = 0; i < 3; i++) {
		shifted = recursions[i];
		for (uintptr_t bytes = 0; bytes < 768; bytes += 16) {
			ASSERT_TRUE(mark_task_join_guarded(
				mark_task_create(&attr, shift_and_call,
						 (void *)bytes),
				&e));
			ASSERT_EQ(&mark_storage_error, e.exception);
			ASSERT_EQ(NULL, strstr(e.message, "is full"));
		}
	}
}

static NOINLINE void use_huge_frame(void *unused)
{
	char frame[4 << 20];

	frame[0] = 1;
	__asm__ __volatile__("" : : "r"(frame) : "memory");
}

static void overflow_by_one_frame(void *unused)
{
	run_task(SMALL, use_huge_frame, NULL);
}

/* This file is built with -fstack-clash-protection. */
TEST(frame_larger_than_the_guard_is_caught)
{
	struct mark_occurrence e = outcome(overflow_by_one_frame, NULL);

	EXPECT_STREQ(IN_SERVO, e.message);
}

static void check_modes_after_overflow(void *unused)
{
	volatile double third = 1, three = 3;
	volatile double before;
	sigset_t blocked;

	fesetround(FE_UPWARD);
	before = third / three;
	outcome(overflow, NULL);
	pthread_sigmask(SIG_BLOCK, NULL, &blocked);
	if (fegetround() != FE_UPWARD || third / three != before ||
	    sigismember(&blocked, SIGSEGV))
		mark_raise(mark_program_error, "the modes changed");
}

TEST(rounding_and_signal_mask_survive)
{
	run_task(SMALL, check_modes_after_overflow, NULL);
}

static void (*doomed)(void *);

static void run_doomed_task(void)
{
	run_task(SMALL, doomed, NULL);
}

static NOINLINE void recurse_printing(void *unused)
{
	char text[32];

	if (snprintf(text, sizeof(text), "%f", (double)++entered))
		recurse_printing(NULL);
	__asm__ __volatile__("" : : "r"(text) : "memory");
}

TEST(overflow_inside_libc_ends_the_program)
{
	doomed = recurse_printing;
	EXPECT_TRUE(aborts_with(run_doomed_task,
				IN_SERVO ", inside libc or libmark"));
}

/* mark_task_stats() has a frame, and on a task calls nothing outside libmark. */
static NOINLINE void recurse_in_libmark(void *unused)
{
	static struct mark_task_stats stats;

	if (!mark_task_stats(NULL, &stats))
		recurse_in_libmark(NULL);
	entered++;
}

TEST(overflow_inside_a_static_libmark_ends_the_program)
{
	doomed = recurse_in_libmark;
	EXPECT_TRUE(aborts_with(run_doomed_task,
				IN_SERVO ", inside libc or libmark"));
}

static void overflow_twice_over(void *unused)
{
	MARK_DEFER(overflow, NULL);

	overflow(NULL);
}

TEST(overflow_while_handling_one_ends_the_program)
{
	doomed = overflow_twice_over;
	EXPECT_TRUE(aborts_with(run_doomed_task,
				"on the stack for handling an overflow"));
}

static int *volatile target;

static void touch_target(void *unused)
{
	*target = 1;
}

TEST_SIGNAL(null_dereference_is_no_overflow, SIGSEGV)
{
	run_task(SMALL, touch_target, NULL);
}

TEST_SIGNAL(sent_signal_still_kills, SIGSEGV)
{
	mark_watch_stack();
	raise(SIGSEGV);
}

static void open_page(int signo, siginfo_t *info, void *context)
{
	sigset_t blocked;

	pthread_sigmask(SIG_BLOCK, NULL, &blocked);
	if (sigismember(&blocked, SIGSEGV) && sigismember(&blocked, SIGUSR1))
		entered++;
	mprotect(info->si_addr, 1, PROT_READ | PROT_WRITE);
}

TEST(other_faults_reach_the_handler_from_before)
{
	struct sigaction action = { .sa_sigaction = open_page,
				    .sa_flags = SA_SIGINFO };

	sigaddset(&action.sa_mask, SIGUSR1);
	sigaction(SIGSEGV, &action, NULL);
	target = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	run_task(SMALL, touch_target, NULL);
	mprotect(target, 1, PROT_NONE);
	EXPECT_EQ(NULL, outcome(touch_target, NULL).exception);
	EXPECT_EQ(2, entered);
	run_task(SMALL, overflow_thrice, IN_SERVO);
	EXPECT_EQ(2, entered);
}

static void just_return(int signo)
{
}

TEST_SIGNAL(one_shot_handler_stays_one_shot, SIGSEGV)
{
	struct sigaction action = { .sa_handler = just_return,
				    .sa_flags = SA_RESETHAND };

	sigaction(SIGSEGV, &action, NULL);
	outcome(touch_target, NULL);
}

TEST_HARNESS_MAIN
