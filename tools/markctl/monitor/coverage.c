// SPDX-License-Identifier: MIT
/* How much of a run was checked, and whether that is enough for it to pass. */
#include "monitor/coverage.h"

#include <mark/units.h>

#include "monitor/deadlines.h"
#include "judge/duplicates.h"
#include "judge/teardown.h"
#include "judge/verdict.h"
#include "judge/waits.h"
#include "monitor/within.h"
#include "symbols/frame.h"
#include "text.h"

/* The verdict holds even if a process could not send these requests. */
#define HARMLESS_UNSENT (1U << RUN_REVIEW | 1U << RUN_JUDGE | 1U << RUN_REMARK)

static uint64_t end_of(const struct member *member)
{
	return member->process.exit_ns ?: member->ended_ns;
}

static uint64_t signal_time(const struct member *member, uint32_t signal)
{
	return member->process.signals[signal % RUN_SIGNAL_TIMES].time_ns;
}

/* Returns when the targets of @signal ended. An exec does not count as an end. */
static uint64_t end_of_target(const struct member *member, uint32_t signal)
{
	uint32_t number =
		member->process.signals[signal % RUN_SIGNAL_TIMES].target;
	const struct member *target = g_hash_table_lookup(
		member->image->members, GUINT_TO_POINTER(number));

	return target && !target->replaced ?
		       end_of(target) :
		       member->image->monitor->last_end_ns;
}

bool coverage_is_shutdown(const struct member *member, uint32_t signal)
{
	return !member->outlived_check &&
	       (uint16_t)(member->slot.signals - signal) < RUN_SIGNAL_TIMES &&
	       MAX(end_of(member), end_of_target(member, signal)) <=
		       signal_time(member, signal) +
			       member->image->monitor->plan->shutdown_ns;
}

static uint64_t shutdown_time(const struct member *member)
{
	uint64_t start = end_of(member);

	for (uint32_t signal = member->slot.signals;
	     signal && coverage_is_shutdown(member, signal); signal--)
		start = MIN(start, signal_time(member, signal) ?: start);
	return start;
}

enum event coverage_dropped_kind(const struct run *run)
{
	return (enum event)__builtin_ctz(run_forbidden(run) |
					 EVENT_BIT(EVENT_SYSCALL));
}

static bool has_checked_thread(const struct process *process)
{
	for_each_item(const struct thread, role, process->roles)
		if (role->checks)
			return true;
	return false;
}

static void doubt(struct monitor *monitor, const struct process *process,
		  const char *what)
{
	monitor_doubt(monitor, "%s (%u) %s", process->name, process->pid, what);
}

static void unchecked(struct monitor *monitor, const struct process *process,
		      const char *what)
{
	run_note(monitor->run, NOTE_UNCHECKED, "%s (%u) %s", process->name,
		 process->pid, what);
}

static void note_doubts(const struct process *process,
			const struct member *member)
{
	struct monitor *monitor = member->image->monitor;
	unsigned int forbidden = run_forbidden(monitor->run);

	for_each_pointer(const char, text, member->image->doubts)
		if (forbidden & EVENT_BIT(EVENT_ALLOC))
			monitor_doubt(monitor, "%s: %s", process->name, text);
	if (member->process.unsent & ~HARMLESS_UNSENT)
		doubt(monitor, process,
		      "has a seccomp filter that forbids futex(), so markctl did not hear of all that it loaded or ran");
	if (member->unwatched)
		doubt(monitor, process,
		      "has a thread that was not made through pthread_create(), so its page faults were not checked");
	if (member->pinned_late && forbidden & EVENT_BIT(EVENT_FAULT))
		monitor_doubt(
			monitor,
			"markctl was kept from pinning %s (%u) in time, so some page faults were not checked",
			process->name, process->pid);
	if ((member->uncounted || member->process.unsent & 1U << RUN_REVIEW) &&
	    !process->module && forbidden & EVENT_BIT(EVENT_FAULT))
		doubt(monitor, process,
		      "may have taken page faults that only the module could have counted");
}

/* Without the module, the kernel's view of system calls is taken only on request. */
static void note_scopes(const struct process *process,
			const struct image *image)
{
	const struct monitor *monitor = image->monitor;

	if (process_calls(process) && !monitor->plan->within &&
	    !monitor->options->asked && !image->sees_scope_calls)
		run_note(
			monitor->run, NOTE_UNCHECKED,
			"system calls in scopes that do not go through libc's usual functions; --forbid all checks those too");
}

static void note_memory(struct run *run, const struct process *process,
			const struct member *member)
{
	struct monitor *monitor = member->image->monitor;
	const struct run_plan *plan = monitor->plan;

	if (!plan->module && member->held.sealed)
		run_note(run, NOTE_UNCHECKED,
			 "without the module, memory is %s but not pinned",
			 member->held.guarantees & MARK_GUARANTEE_LOCKED ?
				 "locked" :
				 "resident");
	if (plan->pin && process->module && !member->slot.pinned_ns &&
	    run_forbidden(run) & EVENT_BIT(EVENT_FAULT))
		doubt(monitor, process,
		      "ended before it was pinned, so its page faults were not checked");
	if (*member->held.unheld)
		run_note(run, NOTE_REMARK,
			 "%s (%u) has %s that its seal does not hold: %s",
			 process->name, process->pid,
			 mark_format_size(member->held.unheld_bytes).text,
			 member->held.unheld);
}

static void note_fork(struct run *run, const struct process *process)
{
	const struct frame *frame;
	g_autofree char *function = NULL;
	g_autofree char *position = NULL;

	if (!process->fork_stack || !process_count(process, EVENT_FAULT))
		return;
	frame = run_frame(run, stack_own_part(run, process->fork_stack));
	function = frame_brief(frame);
	position = frame_position(frame);
	run_note(
		run, NOTE_REMARK,
		"%s (%u) forked at %s%s%s: what is not pinned faults again when written. To start a program, use posix_spawn(), which copies nothing",
		process->name, process->pid, position ?: "",
		position ? " in " : "", function);
}

/* Only a process's parent learns its exit status, and markctl may not be that. */
static void note_death(struct run *run, const struct process *process,
		       const struct member *member)
{
	const uint32_t signal = member->slot.signals;

	if (!member->killed || (member->is_command && run->ended) ||
	    (signal && (run->stopped || coverage_is_shutdown(member, signal))))
		return;
	run_note(
		run, NOTE_REMARK,
		"%s (%u) ended without calling exit(), so it may have crashed or been killed",
		process->name, process->pid);
}

static void note_threads(const struct process *process,
			 const struct member *member)
{
	struct monitor *monitor = member->image->monitor;

	if (member->process.missed)
		doubt(monitor, process,
		      "has a thread that allocated before markctl saw it get its name or policy, as it did so other than through libc");
	if (member->process.crowded &&
	    run_selects_in(monitor->plan, &member->process))
		monitor_doubt(monitor, "%s (%u) had over %d threads at once",
			      process->name, process->pid,
			      MARKPOOL_THREAD_SLOTS);
	if (member->process.scopes_missed)
		doubt(monitor, process,
		      "had too many threads for all their scopes to be checked");
	if (member->process.scopes_uncounted)
		doubt(monitor, process,
		      "has a seccomp filter of its own, so only the module could count the page faults of its scopes; --forbid can leave those out");
	if (member->process.locks_missed)
		doubt(monitor, process,
		      "took too many different locks in real-time code for all to be followed");
	if (member->process.holders_missed)
		doubt(monitor, process,
		      "has a lock that was taken at too many different priorities for all to be remembered");
	if (member->process.locks_shared)
		unchecked(
			monitor, process,
			"takes a process-shared or robust lock in real-time code, and what other processes do with it is not compared");
	if (member->process.locks_forgotten)
		unchecked(
			monitor, process,
			"used thousands of locks, and who took the oldest was forgotten");
	monitor->threads_matched |= member->process.patterns;
}

void coverage_describe(struct process *process, const struct member *member)
{
	struct monitor *monitor = member->image->monitor;
	uint64_t sealed_ns = member->slot.sealed_ns;
	struct run *run = monitor->run;

	process->sealed = run_needs_realtime(monitor->plan, &member->process) ?
				  has_checked_thread(process) ||
					  process_calls(process) :
				  sealed_ns <= shutdown_time(member);
	if (!member->replaced && shutdown_time(member) > process->start_ns)
		process->shutdown_ns =
			shutdown_time(member) - process->start_ns;
	if (member->alive_ns > process->start_ns)
		process->running_ns = MIN(member->alive_ns - process->start_ns,
					  process->shutdown_ns);
	process->cut_short |= member->process.cut_short;
	note_threads(process, member);
	note_scopes(process, member->image);
	process->own_seal = member->own_seal;
	if (member->own_seal && member->process.narrowed_ns &&
	    !process->sealed && !member->process.scoped)
		doubt(monitor, process,
		      "sealed only its real-time threads and scopes, and had none");
	if (member->relaxed)
		run->relaxed = true;
	/* The program may have chosen that policy, and the verdict must say so. */
	if (member->process.reuses)
		run->late = run_text(run, "reuse");
	if (process->sealed) {
		monitor->any_sealed = true;
		process->sealed_ns = sealed_ns > process->start_ns ?
					     sealed_ns - process->start_ns :
					     0;
		note_memory(run, process, member);
		note_fork(run, process);
	} else if (process_calls(process)) {
		monitor->any_sealed = true;
		process->sealed = true;
	} else if (member->process.scoped) {
		/* The verdict must not speak of faults. */
		process->sealed = true;
		process->module = false;
		unchecked(
			monitor, process,
			"never sealed: only allocations in its MARK_NO_ALLOC_SCOPE blocks were checked");
	} else if (process->bounded && !monitor->plan->module) {
		run_note(
			run, NOTE_REMARK,
			"without the module the heap is resident, but not pinned");
	}
	if (process->sealed) {
		note_doubts(process, member);
		note_death(run, process, member);
	}
}

static const char *why_unsealed(const struct run_plan *plan)
{
	switch (plan->when) {
	case WHEN_TIME:
		return "no process ran for long enough to be sealed";
	case WHEN_MANUAL:
		return "no process was sealed with 'markctl seal'";
	case WHEN_REALTIME:
		return *plan->threads ?
			       "no such thread kept a real-time policy for the grace" :
			       "no thread kept a real-time policy for the grace";
	default:
		return "no process sealed";
	}
}

static void note_unmatched(struct run *run, const char *patterns,
			   uint64_t matched, const char *what)
{
	g_auto(GStrv) lines = g_strsplit(patterns ?: "", "\n", -1);

	for (int at = 0; lines[at]; at++)
		if (!(matched >> at & 1))
			run_note(run, NOTE_REFUSAL, "%s %s", what, lines[at]);
}

static void note_absences(const struct monitor *monitor)
{
	const struct run_options *options = monitor->options;
	struct run *run = monitor->run;
	const GPtrArray *refusals = run->notes[NOTE_REFUSAL];

	if (refusals->len)
		return;
	note_unmatched(run, options->match, monitor->matched,
		       "no program matched --match");
	if (monitor->pool_failed)
		run_note(run, NOTE_REFUSAL,
			 "a program could not be given its pool");
	if (!refusals->len && options->seal && !monitor->any_sealed)
		run_note(run, NOTE_REFUSAL, "--seal %s: %s", run->seal,
			 why_unsealed(monitor->plan));
	if (!refusals->len)
		note_unmatched(
			run, options->threads, monitor->threads_matched,
			run->attached ?
				"no checked thread matched --thread" :
				"no thread of a sealed process matched --thread");
	if (!refusals->len)
		deadlines_note_unmatched(monitor->recorder);
}

static void note_unsealed(struct run *run)
{
	const struct process *first = NULL;
	guint count = 0;

	for_each_process(process, run)
		if (!process->sealed && !count++)
			first = process;
	if (count == 1)
		run_note(run, NOTE_UNCHECKED, "%s (%u), which never sealed",
			 first->name, first->pid);
	else if (count)
		run_note(run, NOTE_UNCHECKED,
			 "%s (%u) and %u more, which never sealed", first->name,
			 first->pid, count - 1);
}

/* Finds a thread that had a finding during its warm-up, and ended before that did. */
static const struct thread *find_cut_short(const struct run *run,
					   const struct process *process)
{
	for (enum event event = 0; event < NR_EVENTS; event++) {
		if (!(run_forbidden(run) & EVENT_BIT(event)))
			continue;
		for_each_item(const struct sample, sample,
			      process->samples[event]) {
			const struct thread *thread =
				sample_thread(process, sample);

			if (sample->phase == PHASE_WARM_UP && thread &&
			    thread->cut_short)
				return thread;
		}
	}
	return NULL;
}

static void note_cut_short(struct monitor *monitor)
{
	bool any_lost = false;

	for_each_process(process, monitor->run)
		any_lost |= process->events_lost;
	for_each_process(process, monitor->run) {
		const struct thread *thread =
			find_cut_short(monitor->run, process);

		if (thread || (process->cut_short && any_lost))
			monitor_doubt(
				monitor,
				"thread \"%s\" of %s (%u) had findings, and ended within its grace of %s; --seal realtime:0 checks from the first cycle",
				thread && thread->name ? thread->name : "?",
				process->name, process->pid,
				text_time(monitor->plan->when_ns).text);
	}
}

/*
 * Moves what is no finding out of PHASE_CHECKED. Under --late fail, an allocation
 * that the allow file accepts was served after all, so it is no longer shown as
 * refused.
 */
static void excuse(const struct monitor *monitor)
{
	const struct allow_list *allow = monitor->options->allow;
	struct run *run = monitor->run;

	teardown_excuse(run);
	if (monitor->is_asked || run->attached)
		waits_time_open(run);
	waits_excuse(run);
	allow_apply(allow, run);
	duplicates_merge(run);
	allow_apply_sites(allow, run, true);
	for_each_process(process, run) {
		for_each_item(struct sample, sample,
			      process->samples[EVENT_ALLOC])
			if (sample->phase == PHASE_ALLOWED &&
			    sample->action == ACTION_REFUSED &&
			    monitor->plan->late == MARK_LATE_FAIL)
				sample->action = ACTION_DEFAULT;
	}
}

void coverage_judge(struct monitor *monitor)
{
	struct run *run = monitor->run;

	excuse(monitor);
	note_cut_short(monitor);
	/* A run that is not over may still meet what the options name. */
	if (!monitor->is_copy || monitor->is_asked) {
		note_absences(monitor);
		within_judge(monitor);
	}
	if (monitor->any_traced)
		run_note(
			run, NOTE_UNCHECKED,
			"timing: without the module, ptrace stops real-time code at each system call");
	if (monitor->any_sealed)
		note_unsealed(run);
	if (monitor->any_sealed && !monitor->plan->module)
		run_note(
			run, NOTE_UNCHECKED,
			"without the module, page faults are only counted, and a program that is started by an inline execve and ends within 0.1 s goes unseen");
	for_each_pointer(const char, text, monitor->doubts)
		run_note(run, NOTE_DOUBT, "%s", text);
	verdict_settle(run);
}
