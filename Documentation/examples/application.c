// SPDX-License-Identifier: MIT
/* A whole controller: a periodic loop, a logger, and a target that can change. */
#include <err.h>
#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>

#include <mark.h>

#define MS 1000000

struct settings {
	int target_rpm;
};

struct record {
	int rpm;
	uint64_t missed; /* cycles, since the start */
};

static struct mark_latest *settings; /* from main() to the loop */
static struct mark_queue *records; /* from the loop to the logger */
static atomic_int logged_rpm;
static atomic_bool stopping;

/* The real-time part: no allocation, no lock, and no system call but its sleep. */
static void control(void *unused)
{
	struct record state = { 0 };
	struct mark_period period;
	struct settings now;
	bool to_report = false;

	mark_period_init(&period, 1 * MS);
	while (!stopping) {
		state.missed += mark_period_wait(&period);
		to_report |= mark_latest_read(settings, &now);
		state.rpm += (state.rpm < now.target_rpm) -
			     (state.rpm > now.target_rpm);
		/* If the queue is full, the next cycle tries again. */
		if (to_report && state.rpm == now.target_rpm)
			to_report = !mark_queue_try_push(records, &state);
	}
}

/* It polls, so the loop never has to wake it. It may allocate, lock and block. */
static void log_records(void *unused)
{
	struct record record;

	while (!stopping) {
		mark_delay(20 * MS);
		while (mark_queue_try_pop(records, &record)) {
			printf("reached %d rpm\n", record.rpm);
			if (record.missed)
				warnx("%llu cycles missed so far",
				      (unsigned long long)record.missed);
			logged_rpm = record.rpm;
		}
	}
}

static struct mark_task *start_control(void)
{
	struct mark_task_attr attr = { .name = "control",
				       .priority = 80,
				       .stack_size = 64 << 10,
				       .after_seal = true };
	struct mark_task *task = mark_task_create(&attr, control, NULL);

	/* On a desk or in CI, run without the priority. markctl still checks it. */
	if (!task && errno == EPERM) {
		warnx("%s", mark_last_error());
		attr.priority = 0;
		task = mark_task_create(&attr, control, NULL);
	}
	return task;
}

int main(void)
{
	const struct mark_task_attr logger_attr = { .name = "logger" };
	static const int targets[] = { 100, 250, 50 };
	struct mark_task *loop, *logger;

	settings = mark_latest_create(mark_default_pool(),
				      sizeof(struct settings));
	records = mark_queue_create(mark_default_pool(), sizeof(struct record),
				    64);
	if (!settings || !records)
		errx(1, "%s", mark_last_error());
	loop = start_control();
	logger = mark_task_create(&logger_attr, log_records, NULL);
	if (!loop || !logger || mark_seal(MARK_SEAL_REALTIME))
		errx(1, "%s", mark_last_error());

	/* This stands in for an operator. */
	for (size_t i = 0; i < sizeof(targets) / sizeof(*targets); i++) {
		mark_latest_write(settings, &(struct settings){ targets[i] });
		while (logged_rpm != targets[i])
			mark_delay(10 * MS);
	}

	mark_shutdown_begin();
	stopping = true;
	mark_task_join(loop);
	mark_task_join(logger);
	mark_queue_destroy(records);
	mark_latest_destroy(settings);
	return 0;
}
