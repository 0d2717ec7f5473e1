// SPDX-License-Identifier: GPL-2.0-only
/*
 * The values and labels of the metrics for Prometheus.
 * Runs on: host asan
 */
#include <kselftest_harness.h>

#include "fixture.h"
#include "report/metrics.h"
#include "report/words.h"

#define ARM "{unit=\"\",program=\"arm\""
#define SERVO ARM ",thread=\"servo\",cycle=\"loop\""

FIXTURE(metrics)
{
	struct run *run;
	struct loop *loop;
	struct metrics *metrics;
};

FIXTURE_SETUP(metrics)
{
	self->run = fixture_read(fixture_loops_file());
	self->loop = self->run->loops->pdata[0];
	self->metrics = metrics_new();
}

FIXTURE_TEARDOWN(metrics)
{
	metrics_free(self->metrics);
	run_free(self->run);
}

static void add(FIXTURE_DATA(metrics) * self, const char *program, bool alive)
{
	metrics_add_checked(self->metrics,
			    &(struct origin){ program, NULL, alive }, self->run,
			    self->run->processes->pdata[0]);
}

/* The value of the series that is "markpool_" and @name, or -1. */
static double value(const struct metrics *metrics, const char *name)
{
	g_autofree char *start = g_strconcat("\nmarkpool_", name, "} ", NULL);
	g_autofree char *text = NULL;
	struct capture capture;
	const char *line;

	metrics_print(metrics, capture_start(&capture, NULL)->out);
	text = capture_end(&capture);
	line = strstr(text, start);
	return line ? g_ascii_strtod(line + strlen(start), NULL) : -1;
}

#define VALUE(name) value(self->metrics, name)

TEST_F(metrics, findings_are_counted_for_each_forbidden_kind)
{
	struct process *process = self->run->processes->pdata[0];

	process->dropped[EVENT_FAULT] = 4;
	add(self, "arm", true);
	EXPECT_TRUE(VALUE("findings_total" ARM ",kind=\"alloc\"") == 403);
	EXPECT_TRUE(VALUE("findings_total" ARM ",kind=\"fault\"") == 20);
	EXPECT_TRUE(VALUE("findings_total" ARM ",kind=\"syscall\"") == -1);
	EXPECT_TRUE(VALUE("checked" ARM) == 1);
}

TEST_F(metrics, doubt_is_no_whole_check)
{
	run_note(self->run, NOTE_DOUBT, "it has a heap of its own");
	add(self, "arm", true);
	EXPECT_TRUE(VALUE("checked" ARM) == 0);
}

TEST_F(metrics, histogram_is_cumulative_and_in_seconds)
{
	const struct bucket buckets[] = { { 1000, 1001, 1 },
					  { 999424, 1003520, 10 },
					  { 3000000000, 3010000000, 100 } };

	g_array_set_size(self->loop->length.buckets, 0);
	g_array_append_vals(self->loop->length.buckets, buckets, 3);
	self->loop->length.total_ns = 300500000000;
	add(self, "arm", true);
#define BUCKET(le) VALUE("cycle_duration_seconds_bucket" SERVO ",le=\"" le "\"")
	EXPECT_TRUE(BUCKET("1e-06") == 1);
	EXPECT_TRUE(BUCKET("0.001") == 1);
	EXPECT_TRUE(BUCKET("0.002") == 11);
	EXPECT_TRUE(BUCKET("1") == 11);
	EXPECT_TRUE(BUCKET("+Inf") == 111);
	EXPECT_TRUE(VALUE("cycle_duration_seconds_count" SERVO) == 111);
	EXPECT_TRUE(VALUE("cycle_duration_seconds_sum" SERVO) == 300.5);
	EXPECT_TRUE(VALUE("cycle_latency_seconds_count" SERVO) == 1500);
}

TEST_F(metrics, ended_process_adds_to_counters_alone)
{
	add(self, "arm", true);
	add(self, "arm", false);
	EXPECT_TRUE(VALUE("findings_total" ARM ",kind=\"alloc\"") == 806);
	EXPECT_TRUE(VALUE("deadline_misses_total" SERVO) ==
		    2 * self->loop->overruns);
	EXPECT_TRUE(VALUE("deadline_seconds" SERVO) == 0.001);
	EXPECT_TRUE(VALUE("heap_limit_bytes" ARM) == 8 << 20);
}

TEST_F(metrics, labels_are_bounded)
{
	for (int i = 0; i < 100; i++) {
		g_autofree char *name = g_strdup_printf("job-%d", i);

		add(self, name, true);
	}
	EXPECT_TRUE(VALUE("checked{unit=\"\",program=\"job-31\"") == 1);
	EXPECT_TRUE(VALUE("checked{unit=\"\",program=\"job-32\"") == -1);
	EXPECT_TRUE(
		VALUE("findings_total{unit=\"\",program=\"[other]\",kind=\"alloc\"") ==
		68 * 403);
}

TEST_HARNESS_MAIN
