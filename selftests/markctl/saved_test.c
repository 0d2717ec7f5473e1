// SPDX-License-Identifier: GPL-2.0-only
/*
 * Saving a run loses nothing, and never harms the file that was there.
 * Runs on: host asan
 */
#include <fcntl.h>
#include <kselftest_harness.h>
#include <sys/resource.h>

#include "fixture.h"
#include "report/format.h"
#include "input.h"

FIXTURE(saved)
{
	struct run *run;
	char *directory;
	GError *error;
};

FIXTURE_SETUP(saved)
{
	self->run = fixture_read(fixture_loops_file());
	self->directory = scratch_enter();
	self->error = NULL;
}

FIXTURE_TEARDOWN(saved)
{
	run_free(self->run);
	scratch_remove(self->directory);
	g_clear_error(&self->error);
}

static char *json_of(const struct run *run)
{
	char *text;
	size_t length;
	FILE *out = open_memstream(&text, &length);

	format_json(&(struct request){ .run = run }, out);
	fclose(out);
	return text;
}

static bool file_starts_with(const char *path, const char *start)
{
	g_autoptr(GString) file = input_read(path, SIZE_MAX, NULL, NULL);

	return file && g_str_has_prefix(file->str, start);
}

TEST_F(saved, reads_back_the_same)
{
	struct process *process = self->run->processes->pdata[0];
	const struct loop *loop = self->run->loops->pdata[0];
	struct cycle *cycle = &g_array_index(loop->kept, struct cycle, 0);
	struct run *copy = run_new();
	g_autoptr(GString) file = NULL;
	g_autofree char *before = NULL;
	g_autofree char *after = NULL;

	process->name = run_text(self->run, "bad \xff\n name");
	process->full_request_bytes = SIZE_MAX;
	process->full_stack = 5;
	g_array_index(cycle->parts, struct span, 0).cpu = NO_CPU;
	run_note(self->run, NOTE_REFUSAL, "no %s", "seal");
	ASSERT_TRUE(saved_write(self->run, "run", NULL));
	file = input_read("run", SIZE_MAX, NULL, NULL);
	ASSERT_TRUE(saved_read(copy, file, NULL));

	before = json_of(self->run);
	after = json_of(copy);
	EXPECT_STREQ(before, after);
	EXPECT_NE(NULL, strstr(after, "\"cause\":\"lock\""));
	process = copy->processes->pdata[0];
	EXPECT_EQ(SIZE_MAX, process->full_request_bytes);
	EXPECT_STREQ("bad \\xff\\x0a name", process->name);
	run_free(copy);
}

TEST_F(saved, failed_write_leaves_the_old_file_and_no_other)
{
	struct rlimit usual, small;
	bool written;

	ASSERT_TRUE(g_file_set_contents("run", "old", -1, NULL));
	getrlimit(RLIMIT_FSIZE, &usual);
	small = (struct rlimit){ 100, usual.rlim_max };
	signal(SIGXFSZ, SIG_IGN);
	ASSERT_EQ(0, setrlimit(RLIMIT_FSIZE, &small));
	written = saved_write(self->run, "run", &self->error);
	setrlimit(RLIMIT_FSIZE, &usual);

	ASSERT_FALSE(written);
	EXPECT_TRUE(
		g_str_has_prefix(self->error->message, "cannot write run: "));
	EXPECT_TRUE(file_starts_with("run", "old"));
	EXPECT_EQ(1, scratch_remove(g_strdup(self->directory)));
}

TEST_F(saved, keeps_links_and_modes)
{
	struct stat status;

	ASSERT_EQ(0, close(creat("private", 0600)));
	ASSERT_EQ(0, symlink("private", "link"));
	ASSERT_TRUE(saved_write(self->run, "link", NULL));
	EXPECT_TRUE(g_file_test("link", G_FILE_TEST_IS_SYMLINK));
	EXPECT_TRUE(file_starts_with("private", "MARKRUN"));
	ASSERT_EQ(0, stat("private", &status));
	EXPECT_EQ(0600, status.st_mode & ACCESSPERMS);
}

TEST_F(saved, follows_a_link_to_a_file_that_is_yet_to_be_made)
{
	ASSERT_EQ(0, symlink("today", "link"));
	ASSERT_TRUE(saved_write(self->run, "link", NULL));
	EXPECT_TRUE(g_file_test("link", G_FILE_TEST_IS_SYMLINK));
	EXPECT_TRUE(file_starts_with("today", "MARKRUN"));
	ASSERT_EQ(0, symlink("absent/run", "hopeless"));
	EXPECT_FALSE(output_check("hopeless", NULL));
}

TEST_F(saved, writes_into_a_pipe_rather_than_replace_it)
{
	char magic[8] = {};
	int reader;

	ASSERT_EQ(0, mkfifo("pipe", 0600));
	reader = open("pipe", O_RDONLY | O_NONBLOCK);
	ASSERT_TRUE(saved_write(self->run, "pipe", NULL));
	EXPECT_EQ(7, read(reader, magic, 7));
	EXPECT_STREQ("MARKRUN", magic);
	close(reader);
}

TEST_F(saved, hopeless_paths_are_known_beforehand)
{
	EXPECT_TRUE(output_check("new", NULL));
	EXPECT_FALSE(output_check("", NULL));
	EXPECT_FALSE(output_check(".", NULL));
	ASSERT_FALSE(output_check("absent/run", &self->error));
	EXPECT_STREQ("cannot write absent/run: No such file or directory",
		     self->error->message);
}

TEST_HARNESS_MAIN
