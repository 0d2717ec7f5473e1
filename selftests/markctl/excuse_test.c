// SPDX-License-Identifier: GPL-2.0-only
/*
 * Which events of a teardown are excused, on stacks that are hard to provoke.
 * Runs on: host asan
 */
#include <kselftest_harness.h>

#include "judge/teardown.h"
#include "source/calltree.h"

#define RUST "std::sys::unix::thread::Thread::new::thread_start"

/* @names is "outer;inner". "END" is the call that deletes a thread's state. */
static enum phase judged(enum event event, struct sample sample,
			 const char *names)
{
	g_auto(GStrv) functions = g_strsplit(names, ";", 0);
	struct run *run = run_new();
	struct process *process = run_add_process(run, 1);

	for (char **name = functions; *name; name++) {
		struct frame frame = {
			.function = run_text(run, *name),
			.object = **name == '[' ? NULL : run_text(run, "/app"),
			.role = g_str_equal(*name, "END") ? ROLE_THREAD_END :
							    ROLE_NONE,
		};

		sample.stack = tree_append(&run->stacks, sample.stack,
					   run_add_frame(run, &frame));
	}
	process_add_sample(process, event, &sample);
	teardown_excuse(run);
	sample = g_array_index(process->samples[event], struct sample, 0);
	run_free(run);
	return sample.phase;
}

static bool excuses_free(const char *names)
{
	return judged(EVENT_ALLOC, (struct sample){ .action = ACTION_FREE },
		      names) == PHASE_SHUTDOWN;
}

static bool excuses_fault(const char *names)
{
	return judged(EVENT_FAULT, (struct sample){}, names) == PHASE_SHUTDOWN;
}

TEST(allocations_and_other_phases_stay_as_they_are)
{
	struct sample other = { .action = ACTION_FREE,
				.phase = PHASE_OTHER_THREAD };
	struct sample early = { .action = ACTION_FREE, .phase = PHASE_WARM_UP };

	EXPECT_EQ(PHASE_CHECKED, judged(EVENT_ALLOC, (struct sample){}, "END"));
	EXPECT_EQ(PHASE_OTHER_THREAD, judged(EVENT_ALLOC, other, "END"));
	EXPECT_EQ(PHASE_SHUTDOWN, judged(EVENT_ALLOC, early, "END"));
	EXPECT_FALSE(excuses_free(""));
}

TEST(fault_is_excused_only_inside_the_call)
{
	EXPECT_TRUE(excuses_fault("main;_dl_deallocate_tls;[kernel]"));
	EXPECT_TRUE(excuses_fault("END;free"));
	EXPECT_FALSE(excuses_fault("END"));
	EXPECT_FALSE(excuses_fault("END;[kernel]"));
}

TEST(gap_in_a_stack_may_hide_work)
{
	EXPECT_TRUE(excuses_free("[cut short];_dl_deallocate_tls"));
	EXPECT_FALSE(excuses_free("pthread_join;[cut short];free"));
	EXPECT_FALSE(excuses_free(RUST ";[cut short];alloc::alloc::dealloc"));
}

TEST(rust_closure_is_work_under_any_name)
{
	EXPECT_TRUE(excuses_free(RUST ";alloc::alloc::dealloc"));
	EXPECT_FALSE(
		excuses_free(RUST ";std::sys::__rust_begin_short_backtrace"));
	EXPECT_FALSE(excuses_free(RUST ";app::folded;alloc::alloc::dealloc"));
}

/* Or else its last wait would be taken for one that it hung in. */
TEST(thread_stays_finished_when_more_of_its_events_are_read)
{
	struct run *run = run_new();
	struct process *process = run_add_process(run, 1);

	process_thread(process, 7)->finished = true;
	calltree_add(&(struct calltree_events){ .process = process,
						.thread.tid = 7 });
	EXPECT_TRUE(process_find_thread(process, 7)->finished);
	run_free(run);
}

TEST_HARNESS_MAIN
