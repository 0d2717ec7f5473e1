// SPDX-License-Identifier: MIT
/* Follows the command and all its descendants, while they run. */
#include "monitor/processes.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <time.h>
#include <unistd.h>

#include "cli.h"
#include "monitor/coverage.h"
#include "monitor/attached.h"
#include "monitor/family.h"
#include "monitor/image.h"
#include "monitor/member.h"
#include "monitor/novelty.h"
#include "monitor/pending_exec.h"
#include "monitor/proc.h"
#include "monitor/recorder.h"
#include "monitor/requests.h"
#include "monitor/threads.h"
#include "monitor/tracer.h"
#include "monitor/within.h"
#include "monitor/record.h"

#define NS_PER_MS 1000000

/* We poll for policies that were set from outside, and sweep for everything else. */
#define POLL_NS (10 * NS_PER_MS)
#define SWEEP_NS (100 * NS_PER_MS)

/* However many threads there are, sweeps use 1/20 of a CPU at most. */
#define SWEEP_SHARE 20

#define for_each_image(image, images)                                         \
	for (guint left_ = (images)->len; left_; left_--)                     \
		for (struct image *image = (images)->pdata[left_ - 1]; image; \
		     image = NULL)

void monitor_doubt(struct monitor *monitor, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	run_add_sentence(monitor->run, monitor->doubts, format, arguments);
	va_end(arguments);
}

void monitor_refuse(const struct member *member, const char *format, ...)
{
	struct monitor *monitor = member->image->monitor;
	GPtrArray *refusals = monitor->run->notes[NOTE_REFUSAL];
	g_autofree char *reason = NULL;
	va_list arguments;

	va_start(arguments, format);
	reason = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	run_note(monitor->run, NOTE_REFUSAL, "%.15s (%u): %s",
		 member_process(member)->name, member->pid, reason);
	/* A refusal at main() ends the process, so the summary follows at once. */
	if (refusals->len == 1 && !monitor->is_copy &&
	    monitor->plan->when != WHEN_MAIN)
		fprintf(stderr, "markctl: %s\n",
			(const char *)refusals->pdata[0]);
}

struct monitor *monitor_new(struct run *run, const struct run_options *options)
{
	struct monitor *monitor = g_new0(struct monitor, 1);
	struct epoll_event bell = { EPOLLIN, { .ptr = NULL } };

	monitor->run = run;
	monitor->options = options;
	monitor->plan = &options->plan;
	monitor->objects = objects_new();
	monitor->pending = pending_exec_new(monitor);
	monitor->within = within_new(run, options);
	monitor->novelty = novelty_new();
	monitor->tracees = g_hash_table_new(NULL, NULL);
	monitor->images = g_ptr_array_new();
	monitor->open_images = g_ptr_array_new();
	monitor->members = g_hash_table_new(NULL, NULL);
	monitor->doubts = g_ptr_array_new();
	run_clock.offset_ns = -proc_time_offset();
	monitor->swept_ns = run_now_ns();
	monitor->start_ns = monitor->swept_ns;
	monitor->polled_ns = monitor->swept_ns;
	monitor->sweep_due_ns = monitor->swept_ns + SWEEP_NS;
	monitor->due_ns = MARKPOOL_NEVER;
	call_times_init(&monitor->call_times);
	monitor->epoll = epoll_create1(EPOLL_CLOEXEC);
	if (monitor->epoll < 0)
		quit("cannot follow the command: %s", g_strerror(errno));
	monitor->board = board_new(monitor->plan);
	monitor->recorder = recorder_new(monitor);
	epoll_ctl(monitor->epoll, EPOLL_CTL_ADD, monitor->board->bell, &bell);
	return monitor;
}

void monitor_begin(struct monitor *monitor, int pid, const char *path)
{
	struct run_message message = { .kind = RUN_EXEC, .pid = pid };

	g_strlcpy(message.text, path, sizeof(message.text));
	pending_exec_hear(monitor->pending, &message);
	monitor->command = pid;
	g_free(board_list(monitor->board, pid));
	board_listen(monitor->board);
}

static void admit_child(struct image *image, uint32_t index)
{
	struct monitor *monitor = image->monitor;
	uint32_t inner = image->record->processes[index].pid;
	uint32_t pid = family_find(monitor, inner, image->board_address,
				   monitor->members);
	struct member *member = member_new(image, index, pid);

	if (pid)
		pending_exec_admit(monitor->pending, pid, image->program_file);
	/* A child that does not know its id stays while the record is mapped. */
	else if (inner)
		member_finish(member);
}

static void admit_children(struct image *image)
{
	uint32_t nr_births = image->record->nr_births;

	if (nr_births == image->nr_births)
		return;
	image->nr_births = nr_births;
	for (uint32_t index = 0; index < MARKPOOL_PROCESS_SLOTS; index++)
		if (!image->live[index] &&
		    image->record->processes[index].state == PROCESS_LIVE)
			admit_child(image, index);
}

static void notice_exec(struct image *image, const struct markpool_exec *exec)
{
	struct member *member = g_hash_table_lookup(
		image->monitor->members, GUINT_TO_POINTER(exec->pid));
	g_autofree char *path = g_strndup(exec->path, sizeof(exec->path));

	/* The next program of a process that we attached to has no preload. */
	if (!image->selection)
		pending_exec_notice(image->monitor->pending,
				    proc_inner_id(exec->pid) ?: exec->pid,
				    path);
	if (member && member->image == image) {
		member->replaced = true;
		member_finish(member);
	}
}

static void notice_execs(struct image *image)
{
	const struct markpool_findings *findings = image->findings;
	uint64_t count;

	if (!findings)
		return;
	count = __atomic_load_n(&findings->nr_execs, __ATOMIC_ACQUIRE);
	if (count - image->nr_execs > MARKPOOL_EXECS) {
		monitor_doubt(
			image->monitor,
			"%s started programs faster than markctl could follow",
			image->program);
		image->nr_execs = count - MARKPOOL_EXECS;
	}
	for (; image->nr_execs < count; image->nr_execs++)
		notice_exec(image,
			    &findings->execs[image->nr_execs % MARKPOOL_EXECS]);
}

/* What happened before a request was made must be known before it is answered. */
static void read_news(struct monitor *monitor)
{
	for_each_image(image, monitor->open_images) {
		admit_children(image);
		notice_execs(image);
		if (image->selection && image->live[0])
			attached_read_signals(image->live[0]);
	}
}

static void answer_requests(struct monitor *monitor)
{
	struct run_message message;
	eventfd_t rings;

	eventfd_read(monitor->board->bell, &rings);
	for (int at = 0; at < RUN_REQUESTS; at++) {
		if (!board_take(monitor->board, at, &message))
			continue;
		read_news(monitor);
		requests_answer(monitor, &message);
		board_answer(monitor->board, at, &message);
		/* A program loads its objects one by one, and nothing else changes. */
		if (message.kind != RUN_OBJECT)
			monitor->due_ns = 0;
	}
}

static void finish_image(struct image *image)
{
	admit_children(image);
	notice_execs(image);
	for (uint32_t index = 0; image->nr_live; index++)
		if (image->live[index])
			member_finish(image->live[index]);
	if (!image->monitor->is_copy)
		novelty_scan(image);
	image_retire(image);
}

void monitor_catch_up(struct monitor *monitor)
{
	uint64_t now = run_now_ns();
	struct epoll_event events[64];
	int count;

	read_news(monitor);
	do {
		count = epoll_wait(monitor->epoll, events, G_N_ELEMENTS(events),
				   0);
		for (int at = 0; at < count; at++)
			if (events[at].data.ptr)
				member_finish(events[at].data.ptr);
	} while (count == G_N_ELEMENTS(events));
	monitor->caught_up_ns = now;
	answer_requests(monitor);
	for_each_image(image, monitor->open_images) {
		admit_children(image);
		if (image->nr_live || image->in_use_ns > monitor->swept_ns)
			continue;
		if (image_is_in_use(image))
			image->in_use_ns = run_now_ns() + 1;
		else
			finish_image(image);
	}
}

/* With an allow file, only we can tell which of the module's faults are late. */
static void abort_at_faults(struct image *image)
{
	struct bytes nodes = image_module_tree(image, MARKPOOL_TREE_LATE);
	g_autoptr(GSList) late = NULL;

	if (nodes.size == image->faults_judged)
		return;
	image->faults_judged = nodes.size;
	late = record_find_late(image, nodes, 0);
	for (const GSList *at = late; at; at = at->next) {
		const struct member *member = at->data;

		if (member->pid && !member->ended_ns)
			kill((pid_t)member->pid, SIGABRT);
	}
}

static void poll_members(struct monitor *monitor, unsigned int tasks)
{
	g_autoptr(GList) members = g_hash_table_get_values(monitor->members);

	monitor->due_ns = MARKPOOL_NEVER;
	for (const GList *at = members; at; at = at->next) {
		struct member *member = at->data;

		if (member->pidfd < 0 && member_has_ended(member))
			member_finish(member);
		else
			member_poll(member, tasks);
	}
}

static void sweep(struct monitor *monitor, uint64_t now)
{
	const struct run_plan *plan = monitor->plan;
	/* This is CPU time, so that a busy machine does not put off sweeps. */
	clock_t start = clock();
	uint64_t cost_ns;

	/* Without the module, the faults of a process that is killed are lost. */
	poll_members(monitor, THREADS_POLICIES | THREADS_NAMES |
				      (plan->module ? 0 : THREADS_FAULTS));
	pending_exec_sweep(monitor->pending);
	if (plan->late == MARK_LATE_ABORT && plan->any_allowed)
		for_each_image(image, monitor->open_images)
			abort_at_faults(image);
	monitor->polled_ns = now;
	monitor->swept_ns = now;
	cost_ns = (uint64_t)(clock() - start) *
		  (1000 * NS_PER_MS / CLOCKS_PER_SEC);
	monitor->sweep_due_ns = now + MAX(SWEEP_NS, cost_ns * SWEEP_SHARE);
}

static uint64_t poll_due_ns(const struct monitor *monitor)
{
	return monitor->plan->when == WHEN_REALTIME ||
			       monitor->recorder->is_busy ?
		       monitor->polled_ns + POLL_NS :
		       MARKPOOL_NEVER;
}

bool monitor_tend(struct monitor *monitor, int fd, uint64_t until_ns)
{
	struct pollfd fds[] = { { fd, POLLIN, 0 },
				{ monitor->epoll, POLLIN, 0 } };
	uint64_t wake = MIN(MIN(until_ns, monitor->due_ns),
			    MIN(poll_due_ns(monitor), monitor->sweep_due_ns));
	uint64_t now = run_now_ns();

	poll(fds, G_N_ELEMENTS(fds),
	     wake > now ? (int)((wake - now) / NS_PER_MS + 1) : 0);
	monitor_catch_up(monitor);
	recorder_read(monitor->recorder);
	now = run_now_ns();
	if (now >= monitor->sweep_due_ns) {
		sweep(monitor, now);
	} else if (now >= poll_due_ns(monitor)) {
		poll_members(monitor, monitor->plan->when == WHEN_REALTIME ?
					      THREADS_POLICIES :
					      0);
		monitor->polled_ns = now;
	} else if (now >= monitor->due_ns) {
		poll_members(monitor, 0);
	}
	return fds[0].revents;
}

void monitor_signal(struct monitor *monitor)
{
	read_news(monitor);
	monitor->signalled_ns = run_now_ns();
	for_each_value(struct member, member, monitor->members) {
		if (!member->leaving_ns)
			threads_poll(member, THREADS_FAULTS);
		run_process_signal(member->image->record, monitor->plan,
				   member->index,
				   (struct run_signal){ monitor->signalled_ns,
							RUN_EVERYONE });
	}
}

static void conclude(struct monitor *monitor)
{
	for_each_image(image, monitor->open_images)
		finish_image(image);
	member_suggest_memlock(monitor);
	record_read_all(monitor);
	coverage_judge(monitor);
}

void monitor_finish(struct monitor *monitor)
{
	monitor_catch_up(monitor);
	read_news(monitor);
	board_close(monitor->board);
	pending_exec_finish(monitor->pending);
	conclude(monitor);
}

void monitor_prepare_copy(struct monitor *monitor)
{
	monitor->copied_ns = run_now_ns();
	for_each_image(image, monitor->open_images)
		image_measure_trees(image);
}

void monitor_finish_copy(struct monitor *monitor, bool asked)
{
	monitor->is_copy = true;
	monitor->is_asked = asked;
	monitor->run->duration_ns = monitor->run->duration_ns ?:
					    run_now_ns() - monitor->start_ns;
	tracer_settle_copy(monitor, run_now_ns() - monitor->copied_ns);
	for_each_image(image, monitor->open_images)
		image_make_private(image);
	pending_exec_finish(monitor->pending);
	if (asked)
		run_note(monitor->run, NOTE_UNCHECKED,
			 "the rest of the run, which is still going");
	else
		monitor_doubt(monitor,
			      "markctl did not see the run to its end");
	conclude(monitor);
}
