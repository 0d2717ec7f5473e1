// SPDX-License-Identifier: MIT
/*
 * The markctl that runs beside a command, and is not its parent.
 *
 * No signal ends it but SIGKILL. A service manager sends SIGTERM to every process
 * of a service, and then waits for them all: so this one stays to give the verdict.
 */
#include <poll.h>
#include <sys/epoll.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "launch/launch.h"
#include "monitor/family.h"
#include "monitor/image.h"
#include "monitor/processes.h"
#include "page_batch.h"

/* How often we look for orphans that have not made themselves known. */
#define CENSUS_NS 1000000000

/* How soon a census that was unsure is taken again, and for how long. */
#define RETRY_NS 5000000
#define DOUBT_NS 5000000000

/* A process that is this far past --shutdown has certainly outlived its signal. */
#define OVERDUE_NS 100000000

struct companion {
	struct job *job;
	int command; /* a pidfd */
	bool has_backlog; /* whether some traced thread may be waiting for us */
	GHashTable *strangers;
	uint64_t census_ns;
	uint64_t doubt_ns; /* until when an unsure census keeps us, or 0 */
	uint64_t overdue_ns; /* when the shutdown should be over */
	struct snapshot interim;
};

/* Returns whether it is sure to have found every orphan. */
static bool take_census(struct companion *companion)
{
	struct monitor *monitor = companion->job->monitor;

	g_array_set_size(monitor->roots, 0);
	if (monitor->command)
		g_array_append_val(monitor->roots, monitor->command);
	companion->census_ns = run_now_ns() + CENSUS_NS;
	return family_add_orphans(monitor, &companion->strangers);
}

static void handle_signals(struct companion *companion)
{
	struct monitor *monitor = companion->job->monitor;
	struct signalfd_siginfo info;

	if (read(companion->job->signals, &info, sizeof(info)) != sizeof(info))
		return;
	companion->has_backlog |= info.ssi_signo == SIGCHLD;
	if (info.ssi_signo != SIGINT && info.ssi_signo != SIGTERM)
		return;
	monitor_signal(monitor);
	companion->overdue_ns =
		run_now_ns() + monitor->plan->shutdown_ns + OVERDUE_NS;
}

static void reap(struct companion *companion)
{
	siginfo_t change;

	for (int round = 0;
	     companion->has_backlog && round < JOB_REAPED_AT_ONCE; round++)
		companion->has_backlog = job_reap(companion->job, &change);
}

/* The SIGKILL for a service that hangs will end us too, so report now. */
static void give_interim_verdict(struct companion *companion)
{
	const struct job *job = companion->job;

	companion->overdue_ns = MARKPOOL_NEVER;
	if (snapshot_is_busy(&companion->interim) ||
	    !snapshot_fork(&companion->interim, job->monitor))
		return;
	monitor_finish_copy(job->monitor, true);
	page_batch_unlimit();
	follow_verdict(&job->follow, job->run);
	page_batch_exit(0);
}

/* Notices that the command has ended. Only its parent can learn its exit status. */
static void notice_end(const struct companion *companion)
{
	struct pollfd ended = { companion->command, POLLIN, 0 };
	struct monitor *monitor = companion->job->monitor;

	if (!monitor->command || poll(&ended, 1, 0) <= 0)
		return;
	monitor->command = 0;
	monitor_catch_up(monitor);
}

/* A child that has only just been forked is known by the record that it maps. */
static bool is_over(struct companion *companion)
{
	const struct monitor *monitor = companion->job->monitor;
	bool is_sure;

	if (monitor->command || g_hash_table_size(monitor->members))
		return false;
	is_sure = take_census(companion);
	/* The kernel's list of children can skip one while another ends. */
	if (is_sure && !monitor->roots->len)
		is_sure = take_census(companion);
	if (monitor->roots->len) {
		companion->doubt_ns = 0;
		return false;
	}
	companion->doubt_ns = companion->doubt_ns ?: run_now_ns() + DOUBT_NS;
	if (!is_sure && run_now_ns() < companion->doubt_ns) {
		companion->census_ns = run_now_ns() + RETRY_NS;
		return false;
	}
	for_each_pointer(const struct image, image, monitor->open_images)
		if (image_is_in_use(image))
			return false;
	return true;
}

static void tend(struct companion *companion)
{
	struct job *job = companion->job;
	uint64_t due_ns = MIN(companion->overdue_ns, companion->census_ns);

	if (job_tend(job, companion->has_backlog ? 0 : due_ns))
		handle_signals(companion);
	reap(companion);
	notice_end(companion);
	snapshot_is_busy(&companion->interim);
	if (run_now_ns() >= MIN(companion->census_ns, job->stop_ns))
		take_census(companion);
	if (run_now_ns() >= job->stop_ns)
		job_stop(job, job->monitor->roots);
	if (run_now_ns() >= companion->overdue_ns)
		give_interim_verdict(companion);
}

void companion_follow(struct job *job, int command)
{
	struct companion companion = { .job = job,
				       .command = command,
				       .overdue_ns = MARKPOOL_NEVER };
	struct epoll_event ended = { EPOLLIN | EPOLLONESHOT, { .ptr = NULL } };
	struct monitor *monitor = job->monitor;

	monitor->roots = g_array_new(false, false, sizeof(uint32_t));
	take_census(&companion);
	epoll_ctl(monitor->epoll, EPOLL_CTL_ADD, command, &ended);
	while (!is_over(&companion))
		tend(&companion);
	job->run->duration_ns = run_now_ns() - monitor->start_ns;
	snapshot_stop(&companion.interim);
	g_hash_table_unref(companion.strangers);
}
