// SPDX-License-Identifier: GPL-2.0-only
/*
 * What the patterns of an allow file hide, however the file was saved.
 * Runs on: host asan
 */
#include <kselftest_harness.h>

#include "judge/allow.h"
#include "fixture.h"
#include "judge/verdict.h"

FIXTURE(allow)
{
	struct run *run;
	struct allow_list *list;
	char *directory;
	GError *error;
};

FIXTURE_SETUP(allow)
{
	self->run = fixture_run();
	self->list = allow_new();
	self->directory = scratch_enter();
	self->error = NULL;
}

FIXTURE_TEARDOWN(allow)
{
	run_free(self->run);
	allow_free(self->list);
	scratch_remove(self->directory);
	g_clear_error(&self->error);
}

static void apply(struct run *run, const char *text)
{
	struct allow_list *list = allow_new();

	g_assert_true(g_file_set_contents("allow", text, -1, NULL));
	g_assert_true(allow_read(list, "allow", NULL));
	allow_apply(list, run);
	allow_free(list);
}

/* The controller's plug-in has 400 late events, and its log_state() has 19. */
static uint64_t hidden_by(const char *text)
{
	struct run *run = fixture_run();
	const struct process *process = run->processes->pdata[0];
	uint64_t hidden = 0;

	apply(run, text);
	for (enum event event = EVENT_ALLOC; event <= EVENT_FAULT; event++)
		for_each_item(const struct sample, sample,
			      process->samples[event])
			hidden += sample->phase == PHASE_ALLOWED ?
					  sample->count :
					  0;
	run_free(run);
	return hidden;
}

TEST_F(allow, function_matches_anywhere_in_the_stack)
{
	EXPECT_EQ(19, hidden_by("log_state"));
	EXPECT_EQ(3, hidden_by("strdup"));
	EXPECT_EQ(400, hidden_by("Arm::*"));
	EXPECT_EQ(200, hidden_by("operator new"));
	EXPECT_EQ(419, hidden_by("l??p"));
}

TEST_F(allow, pattern_must_match_a_whole_name)
{
	EXPECT_EQ(0, hidden_by("log"));
	EXPECT_EQ(0, hidden_by("update"));
	EXPECT_EQ(0, hidden_by("libarm.s"));
	EXPECT_EQ(0, hidden_by("libarm.so.2"));
}

TEST_F(allow, library_matches_by_name_version_or_path)
{
	EXPECT_EQ(400, hidden_by("libarm.so"));
	EXPECT_EQ(400, hidden_by("libarm.so.1"));
	EXPECT_EQ(400, hidden_by("libarm.so.1.2"));
	EXPECT_EQ(400, hidden_by("/opt/lib*"));
}

TEST_F(allow, library_does_not_answer_for_the_threads_that_it_starts)
{
	EXPECT_EQ(19, hidden_by("libc.so"));
}

TEST_F(allow, names_can_be_pasted_from_the_summary)
{
	EXPECT_EQ(200, hidden_by("std::basic_string<...>::basic_string"));
	EXPECT_EQ(419, hidden_by("libc.so.6+0x27249"));
}

TEST_F(allow, form_of_the_file_does_not_matter)
{
	EXPECT_EQ(203, hidden_by("\xef\xbb\xbfstrdup\r\n\r\nfree\r\n"));
	EXPECT_EQ(203, hidden_by("strdup\rfree"));
	EXPECT_EQ(203, hidden_by(" \tstrdup\xc2\xa0\n\n\nfree\t"));
	EXPECT_EQ(3, hidden_by("# free\nstrdup # only at start\n  #free"));
	EXPECT_EQ(0, hidden_by("strdup#1"));
	EXPECT_EQ(0, hidden_by(""));
}

TEST_F(allow, run_passes_once_all_is_allowed)
{
	apply(self->run, "log_state");
	EXPECT_EQ(EXIT_LATE, run_exit_status(self->run));
	apply(self->run, "libarm.so");
	EXPECT_EQ(0, run_exit_status(self->run));
}

TEST_F(allow, patterns_that_hid_nothing_are_named)
{
	const GPtrArray *remarks = self->run->notes[NOTE_REMARK];

	apply(self->run, "log_state\nlog_sate\nstrdup\n");
	ASSERT_EQ(1, remarks->len);
	EXPECT_STREQ("--allow: nothing matched \"log_sate\"",
		     (char *)remarks->pdata[0]);
}

static void add_sample(struct run *run, enum event event, enum phase phase,
		       const char *function)
{
	struct sample sample = { .count = 1, .phase = phase };

	if (function) {
		struct frame frame = { .function = run_text(run, function) };

		sample.stack = tree_append(&run->stacks, TREE_ROOT,
					   run_add_frame(run, &frame));
	}
	process_add_sample(run_add_process(run, 1), event, &sample);
}

/* Whether @text moves or keeps one such sample in PHASE_ALLOWED, unremarked. */
static bool accepts(const char *text, enum event event, enum phase phase,
		    const char *function)
{
	struct run *run = run_new();
	const struct process *process;
	bool accepted;

	add_sample(run, event, phase, function);
	apply(run, text);
	process = run->processes->pdata[0];
	accepted = !run->notes[NOTE_REMARK]->len &&
		   g_array_index(process->samples[event], struct sample, 0)
				   .phase == PHASE_ALLOWED;
	run_free(run);
	return accepted;
}

TEST_F(allow, pattern_can_be_limited_to_a_kind)
{
	EXPECT_TRUE(accepts("alloc: f", EVENT_ALLOC, PHASE_CHECKED, "f"));
	EXPECT_TRUE(accepts("fault:f\r\n", EVENT_FAULT, PHASE_CHECKED, "f"));
	EXPECT_TRUE(accepts(" block:\t f", EVENT_BLOCK, PHASE_CHECKED, "f"));
	EXPECT_FALSE(accepts("alloc: f", EVENT_FAULT, PHASE_CHECKED, "f"));
	EXPECT_FALSE(accepts("fault: *", EVENT_ALLOC, PHASE_CHECKED, "f"));
	EXPECT_FALSE(accepts("alloc:", EVENT_ALLOC, PHASE_CHECKED, NULL));
	EXPECT_FALSE(accepts("cpu: f", EVENT_CPU, PHASE_CHECKED, "f"));
}

TEST_F(allow, two_colons_are_part_of_a_name)
{
	const char *push = "alloc::vec::push";

	EXPECT_TRUE(accepts("alloc::vec::*", EVENT_FAULT, PHASE_CHECKED, push));
	EXPECT_TRUE(
		accepts("alloc:alloc::*", EVENT_ALLOC, PHASE_CHECKED, push));
	EXPECT_FALSE(accepts("alloc::*", EVENT_ALLOC, PHASE_CHECKED, ":f"));
}

TEST_F(allow, events_without_a_stack_need_stars_or_their_label)
{
	EXPECT_TRUE(accepts("*", EVENT_FAULT, PHASE_CHECKED, NULL));
	EXPECT_TRUE(accepts("fault: **", EVENT_FAULT, PHASE_CHECKED, NULL));
	EXPECT_TRUE(accepts("[no stack]", EVENT_FAULT, PHASE_CHECKED, NULL));
	EXPECT_FALSE(accepts("*stack*", EVENT_FAULT, PHASE_CHECKED, NULL));
	EXPECT_FALSE(accepts("?*", EVENT_FAULT, PHASE_CHECKED, NULL));
	EXPECT_FALSE(accepts("[no stack]", EVENT_FAULT, PHASE_CHECKED, "f"));
}

TEST_F(allow, warm_up_and_what_a_sensor_allowed_count_too)
{
	EXPECT_TRUE(accepts("f", EVENT_ALLOC, PHASE_WARM_UP, "f"));
	EXPECT_TRUE(accepts("f", EVENT_ALLOC, PHASE_ALLOWED, "f"));
	EXPECT_FALSE(accepts("g", EVENT_ALLOC, PHASE_ALLOWED, "f"));
	EXPECT_FALSE(accepts("f", EVENT_ALLOC, PHASE_SHUTDOWN, "f"));
}

TEST_F(allow, list_says_what_it_accepts_outright)
{
	const char *path = "/opt/libfoo.so.1.2";

	EXPECT_TRUE(allow_is_empty(self->list));
	g_file_set_contents("allow", "fault: *\nalloc: libfoo.so\n", -1, NULL);
	ASSERT_TRUE(allow_read(self->list, "allow", NULL));
	EXPECT_FALSE(allow_is_empty(self->list));
	EXPECT_TRUE(allow_accepts_object(self->list, path, EVENT_ALLOC));
	EXPECT_FALSE(allow_accepts_object(self->list, path, EVENT_BLOCK));
	EXPECT_FALSE(allow_accepts_object(self->list, "/a.so", EVENT_ALLOC));
}

TEST_F(allow, other_encodings_are_refused)
{
	ASSERT_TRUE(g_file_set_contents("wide", "\xff\xfem\0a\0", 6, NULL));
	ASSERT_FALSE(allow_read(self->list, "wide", &self->error));
	EXPECT_STREQ("wide is not UTF-8 text; save it as that",
		     self->error->message);
}

TEST_F(allow, endless_file_is_refused)
{
	ASSERT_FALSE(allow_read(self->list, "/dev/zero", &self->error));
	EXPECT_STREQ("/dev/zero is over the limit of 16 MiB",
		     self->error->message);
}

TEST_HARNESS_MAIN
