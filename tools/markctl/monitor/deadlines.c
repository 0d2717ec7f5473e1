// SPDX-License-Identifier: MIT
/* Whether the cycles that were timed are enough for a deadline to count as met. */
#include "monitor/deadlines.h"

#include "text.h"

/* A thread that never works for longer than its deadline can have missed none. */
static void note_cycleless(struct monitor *monitor,
			   const struct cycleless *thread)
{
	const char *name = thread->name ?: "?";

	if (thread->deadline_ns && thread->longest_ns > thread->deadline_ns)
		monitor_doubt(
			monitor,
			"no cycle was found in thread \"%s\", which went %s with no sleep that markctl could see; if it polls, mark its cycle with MARK_RT_SCOPE or --within, and if it has no deadline, name the others in --deadline THREAD=TIME",
			name, text_time(thread->longest_ns).text);
	else
		run_note(monitor->run,
			 thread->deadline_ns ? NOTE_UNCHECKED : NOTE_REMARK,
			 "no cycle was found in thread \"%s\"", name);
}

static bool is_realtime(const struct run *run, const struct thread *role)
{
	return role->checks && (run->thread || role->priority ||
				!g_strcmp0(role->policy, "SCHED_DEADLINE"));
}

static void note_overlooked(struct recorder *recorder,
			    const struct process *process)
{
	struct monitor *monitor = recorder->monitor;

	for_each_item(const struct thread, role, process->roles) {
		struct cycleless thread = { role->name, 0, role->checked_ns };

		if (!role->name || !is_realtime(monitor->run, role) ||
		    !cycles_overlooked(recorder->cycles, role->tid, role->name))
			continue;
		thread.deadline_ns = recorder->host.deadline(&recorder->host,
							     role->name, false);
		note_cycleless(monitor, &thread);
	}
}

void deadlines_note_gaps(struct recorder *recorder,
			 const struct cycles_gaps *gaps)
{
	struct monitor *monitor = recorder->monitor;
	g_autofree char *loss = g_strdup_printf(
		"%s timed events were lost, as markctl got too little CPU time to read them, so some cycles were not timed",
		text_count(gaps->lost).text);

	if (gaps->lost && monitor->plan->timed)
		monitor_doubt(monitor, "%s", loss);
	else if (gaps->lost && monitor->run->loops->len)
		run_note(monitor->run, NOTE_UNCHECKED, "%s", loss);
	if (gaps->unjudged.held_up)
		monitor_doubt(
			monitor,
			"%s long cycle%s waited for markctl itself, as a thread does that loads a library or runs a program",
			text_count(gaps->unjudged.held_up).text,
			text_plural(gaps->unjudged.held_up));
	if (gaps->unjudged.parked.ns)
		monitor_doubt(
			monitor,
			"thread \"%s\" never came back to its loop's wait, but slept elsewhere for %s until the run ended: either a cycle hung, or the loop was over; if it was over, have the thread end, or seal after that loop",
			gaps->unjudged.parked.thread ?: "?",
			text_time(gaps->unjudged.parked.ns).text);
	if (gaps->unjudged.unseen.ns)
		monitor_doubt(
			monitor,
			"thread \"%s\" ran for %s after its loop's last wait, and only the module can tell a last cycle from what follows a loop; if it was cleaning up, do that on another thread, or give up the real-time policy first",
			gaps->unjudged.unseen.thread ?: "?",
			text_time(gaps->unjudged.unseen.ns).text);
	if (gaps->unjudged.no_room)
		monitor_doubt(
			monitor,
			"there were too many different loops to follow, and some of the rest ran for longer than their deadline");
	for_each_item(const struct cycleless, thread, gaps->cycleless)
		note_cycleless(monitor, thread);
	for_each_process(process, monitor->run)
		if (monitor->plan->timed)
			note_overlooked(recorder, process);
}

void deadlines_note_unmatched(const struct recorder *recorder)
{
	const struct monitor *monitor = recorder->monitor;
	uint64_t matched = recorder->matched;

	for_each_item(const struct deadline, deadline,
		      monitor->options->deadlines) {
		if (!(matched & 1))
			run_note(
				monitor->run, NOTE_REFUSAL,
				"--deadline %s: no cycle was found in any %sthread that has a real-time policy or that --thread names, and no scope was called",
				deadline->text,
				deadline->thread ? "such " : "");
		matched >>= 1;
	}
}
