// SPDX-License-Identifier: MIT
/* Answers what the processes of a run ask of markctl. */
#include "monitor/requests.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "monitor/family.h"
#include "monitor/image.h"
#include "monitor/member.h"
#include "monitor/pending_exec.h"
#include "monitor/proc.h"
#include "monitor/threads.h"
#include "monitor/within.h"
#include "monitor/record.h"

static G_GNUC_PRINTF(3, 4) void deny(struct run_message *message, int error,
				     const char *format, ...)
{
	va_list arguments;

	message->result = -error;
	va_start(arguments, format);
	g_vsnprintf(message->text, sizeof(message->text), format, arguments);
	va_end(arguments);
}

/* --match is tried on the path that was run, even a script's, and on argv[0]. */
static bool is_matched(struct monitor *monitor, struct run_message *hello)
{
	const char *patterns = monitor->options->match;
	uint64_t matches;

	if (!patterns)
		return true;
	hello->hello.name[sizeof(hello->hello.name) - 1] = '\0';
	matches = options_match(patterns, hello->text) |
		  options_match(patterns, hello->hello.name);
	monitor->matched |= matches;
	monitor->run->skipped += !matches;
	return matches;
}

static void admit(struct image *image, uint32_t pid, struct run_message *hello)
{
	const struct run_plan *plan = image->monitor->plan;
	struct run_heritage heritage = threads_describe(pid);
	uint64_t signalled_ns = image->monitor->signalled_ns;
	struct run_record *record = image->record;

	run_process_claim(record, plan, &heritage, hello->pid);
	run_thread_claim(record, plan, 0, &heritage);
	/* The thread has taken faults already, so its count needs a base. */
	record->threads[RUN_FIRST_THREAD].counting = false;
	record->processes[0].state = PROCESS_LIVE;
	/* A launcher may start a program as part of its own shutdown. */
	if (signalled_ns)
		run_process_signal(record, plan, 0,
				   (struct run_signal){ signalled_ns,
							RUN_EVERYONE });
	image_watch(member_new(image, 0, pid));
	hello->image = image->id;
}

/* Under Yama, only an ancestor may open a process's memory unless it names a tracer. */
static bool must_name_tracer(const struct monitor *monitor, uint32_t pid,
			     const struct run_message *hello)
{
	return monitor->roots && pid == (uint32_t)hello->pid &&
	       (monitor->plan->module || monitor->plan->trace) &&
	       !hello->hello.tracer && !hello->hello.sandboxed &&
	       proc_has_yama();
}

static void greet(struct monitor *monitor, struct run_message *hello)
{
	uint32_t pid =
		family_find(monitor, hello->pid, hello->hello.board, NULL);
	struct member *before =
		g_hash_table_lookup(monitor->members, GUINT_TO_POINTER(pid));
	struct image *image;

	hello->image = 0;
	hello->hello.sandboxed = proc_is_sandboxed(pid);
	if (must_name_tracer(monitor, pid, hello)) {
		hello->hello.tracer = getpid();
		hello->result = -EAGAIN;
		return;
	}
	pending_exec_greet(monitor->pending, pid, hello);
	if (before) {
		before->replaced = !member_has_ended(before);
		member_finish(before);
	}
	if (!is_matched(monitor, hello))
		return;
	image = pid ? image_new(monitor, pid, hello) : NULL;
	if (image)
		admit(image, pid, hello);
	else if (pid)
		run_note(monitor->run, NOTE_REFUSAL,
			 "cannot make a record for %s in %s: %s", hello->text,
			 monitor->board->directory, g_strerror(errno));
	else if (!monitor->signalled_ns)
		monitor_doubt(monitor,
			      "%s is not among markctl's descendants in /proc",
			      hello->text);
}

static void enter_main(struct member *member, struct run_message *message)
{
	const struct monitor *monitor = member->image->monitor;
	const struct run_plan *plan = monitor->plan;

	if (*message->text && plan->forbidden & 1U << RUN_ALLOC &&
	    !allow_accepts_object(monitor->options->allow,
				  member->image->program, EVENT_ALLOC)) {
		if (plan->when == WHEN_CALLED) {
			g_ptr_array_add(member->image->doubts,
					g_strdup(message->text));
		} else {
			monitor_refuse(member, "%s", message->text);
			message->result = -EOPNOTSUPP;
		}
	}
	if (plan->when == WHEN_MAIN && !message->result)
		message->result = member_seal(member);
}

static void judge(struct member *member, const struct run_message *message)
{
	struct image *image = member->image;
	g_autoptr(GSList) late = NULL;

	if (message->node >= RUN_LATE_NODES)
		return;
	late = record_find_late(image, image_tree(image, RUN_TREE_LATE),
				message->node);
	image->record->rulings[message->node] = late ? RULING_LATE :
						       RULING_SPARED;
}

static void hear_of_exec(struct monitor *monitor, struct member *member,
			 const struct run_message *message)
{
	pending_exec_hear(monitor->pending, message);
	/* A child of vfork() speaks through its parent's slot. */
	if (!member || message->pid != member_process(member)->pid)
		return;
	if (message->kind == RUN_EXEC)
		member_poll(member, THREADS_FAULTS);
	member->leaving_ns = message->kind == RUN_EXEC ? run_now_ns() : 0;
	threads_trace(member);
}

static void seal_on_order(struct member *member, struct run_message *message)
{
	int error = member_seal(member);

	if (error && error != -ESRCH)
		deny(message, -error, "cannot seal process %u: %s", member->pid,
		     mark_last_error());
	else if (!error && !member_slot(member)->exiting &&
		 message->result == -ESRCH)
		message->result = 0;
}

/*
 * Answers `markctl seal`. markctl's own id stands for every process. The result is
 * -ESRCH if no such process has started yet, and the sender then tries again.
 */
static void obey(struct monitor *monitor, struct run_message *message)
{
	g_autoptr(GList) members = g_hash_table_get_values(monitor->members);

	if (monitor->plan->when != WHEN_MANUAL) {
		deny(message, EINVAL,
		     "process %d was not started with --seal manual",
		     message->pid);
		return;
	}
	deny(message, ESRCH,
	     "process %d is not being checked: it has ended, or --match leaves it out",
	     message->pid);
	for (const GList *at = members; at; at = at->next) {
		struct member *member = at->data;

		if (member->started && !member->leaving_ns &&
		    (message->pid == getpid() ||
		     message->pid == (int)member->pid))
			seal_on_order(member, message);
	}
}

static struct member *sender_of(const struct monitor *monitor,
				const struct run_message *message)
{
	const struct image *image = monitor_image(monitor, message->image);

	if (!image || !image->live ||
	    message->process >= MARKPOOL_PROCESS_SLOTS)
		return NULL;
	return image->live[message->process];
}

static void answer_member(struct member *member, struct run_message *message)
{
	switch (message->kind) {
	case RUN_OBJECT:
		image_add_object(member, message);
		break;
	case RUN_DIVERT:
		within_divert(member, message);
		break;
	case RUN_TRACE:
		threads_trace(member);
		break;
	case RUN_MAIN:
		member->started = true;
		threads_trace(member);
		enter_main(member, message);
		break;
	case RUN_SEALED:
		member->started = true;
		member_sealed_itself(member, message);
		break;
	case RUN_REVIEW:
		member_poll(member, THREADS_FAULTS);
		break;
	case RUN_JUDGE:
		judge(member, message);
		break;
	case RUN_DOUBT:
		g_ptr_array_add(member->image->doubts, g_strdup(message->text));
		break;
	}
}

void requests_answer(struct monitor *monitor, struct run_message *message)
{
	struct member *member = sender_of(monitor, message);

	message->result = 0;
	switch (message->kind) {
	case RUN_HELLO:
		greet(monitor, message);
		break;
	case RUN_ORDER:
		obey(monitor, message);
		break;
	case RUN_EXEC:
	case RUN_EXEC_FAILED:
	case RUN_SPAWNED:
		hear_of_exec(monitor, member, message);
		break;
	case RUN_REMARK:
		run_note(monitor->run, NOTE_REMARK, "%s", message->text);
		break;
	case RUN_REFUSE:
		if (member)
			monitor_refuse(member, "%s", message->text);
		else
			run_note(monitor->run, NOTE_REFUSAL, "%s",
				 message->text);
		break;
	default:
		if (member)
			answer_member(member, message);
		else if (message->kind == RUN_DIVERT)
			message->result = -ESRCH;
	}
}
