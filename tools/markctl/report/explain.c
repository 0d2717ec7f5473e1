// SPDX-License-Identifier: MIT
/* Why a cycle took so long, and the usual cure, in the words of every format. */
#include "report/explain.h"

#include "report/hot_spots.h"
#include "report/spans.h"

/*
 * The parts that tell the story: the loop's thread waited for another, which
 * may have waited for a third, and so on to the last, which is the root cause.
 */
#define MAX_LINKS 4

struct chain {
	const struct span *links[MAX_LINKS];
	unsigned int count;
};

struct diagnosis {
	const char *title;
	const char *cure;
};

static bool is_wait(const struct span *part)
{
	return part->cause == CAUSE_LOCK || part->cause == CAUSE_BLOCKED;
}

static bool lacks_cpu(const struct span *part)
{
	return (part->cause == CAUSE_PREEMPTED ||
		part->cause == CAUSE_WOKEN_LATE) &&
	       task_is_known(&part->other) && !part->other.idle;
}

/*
 * What held up the thread that @part waited for, or NULL. Several tasks that
 * kept it from its CPU count as one cause, for which the longest stands.
 */
static const struct span *chief_child(const struct span *part,
				      const struct span *end)
{
	const struct span *longest = NULL, *rival = NULL;
	uint64_t rivals_ns = 0;

	for (const struct span *at = part + 1;
	     at < end && at->depth > part->depth; at++) {
		if (at->depth != part->depth + 1)
			continue;
		if (!longest || at->ns > longest->ns)
			longest = at;
		if (!lacks_cpu(at))
			continue;
		rivals_ns += at->ns;
		if (!rival || at->ns > rival->ns)
			rival = at;
	}
	return rival && rivals_ns >= longest->ns ? rival : longest;
}

/* The chain runs from depth 0 down to the cycle's lead, then by chief_child(). */
static struct chain follow(const struct cycle *cycle)
{
	const struct span *parts = (const struct span *)cycle->parts->data;
	const struct span *end = parts + cycle->parts->len;
	const struct span *lead = parts + cycle->lead;
	struct chain chain = { { parts }, 1 };

	for (const struct span *at = parts; at <= lead; at++) {
		if (at->depth >= MAX_LINKS || at->depth > chain.count)
			continue;
		chain.links[at->depth] = at;
		chain.count = at->depth + 1;
	}
	while (chain.count < MAX_LINKS &&
	       (lead = chief_child(chain.links[chain.count - 1], end)))
		chain.links[chain.count++] = lead;
	return chain;
}

const struct span *chief_part(const struct cycle *cycle)
{
	return cycle->parts->len ? follow(cycle).links[0] : NULL;
}

/* How the scheduler orders tasks. An ordinary one has 0. */
static uint32_t rank(const struct task *task)
{
	return g_strcmp0(task->policy, "SCHED_DEADLINE") ? task->priority : 100;
}

/* Says what @part's task did. It ends with the task that it waited for, if any. */
static void print_deed(const struct printer *printer, const struct span *part)
{
	const struct short_text time = text_time(part->ns);
	const char *before_other = NULL;
	FILE *out = printer->out;

	switch (part->cause) {
	case CAUSE_COMPUTING:
		fprintf(out, "computed for %s", time.text);
		if (part->stack) {
			g_autofree char *place =
				hot_place(printer->run, part->stack);

			fprintf(out, ", mostly at %s", place);
		}
		break;
	case CAUSE_WOKEN_LATE:
		fprintf(out, "started %s late%s", time.text,
			part->other.idle ? " on an idle CPU" : "");
		before_other = part->other.idle ? NULL : ", behind ";
		break;
	case CAUSE_PREEMPTED:
		fprintf(out, "was kept from running for %s", time.text);
		before_other = " by ";
		break;
	case CAUSE_LOCK:
		fprintf(out, "waited %s", time.text);
		print_at(printer, "", part->stack);
		fputs(part->in_kernel ? " for a lock in the kernel" :
					" for a lock",
		      out);
		before_other = " held by ";
		break;
	case CAUSE_BLOCKED:
		fprintf(out, "slept for %s%s%s", time.text,
			part->what ? " in " : "", part->what ?: "");
		print_at(printer, "", part->stack);
		before_other = ", waiting for ";
		break;
	case CAUSE_FAULTS:
	case CAUSE_INTERRUPTS:
		fprintf(out, "lost %s ", time.text);
		print_span(printer, part);
		break;
	case CAUSE_UNKNOWN:
		fprintf(out, "has %s unaccounted for, as events were lost",
			time.text);
		break;
	default:
		fprintf(out, "was %s for %s", cause_labels[part->cause],
			time.text);
		print_at(printer, "", part->stack);
	}
	if (before_other && task_is_known(&part->other)) {
		fputs(before_other, out);
		print_task(out, &part->other, false);
	}
}

static char *tell(const struct run *run, struct chain chain)
{
	struct capture capture;
	const struct printer *printer = capture_start(&capture, run);

	if (task_is_known(&chain.links[0]->task))
		print_task(printer->out, &chain.links[0]->task, false);
	else
		fputs("the thread", printer->out);
	for (unsigned int i = 0; i < chain.count; i++) {
		fputs(!i ? " " :
		      task_is_known(&chain.links[i - 1]->other) ?
			   ", which " :
			   ", while the thread that it waited for ",
		      printer->out);
		print_deed(printer, chain.links[i]);
	}
	return capture_end(&capture);
}

static const char *throttling_cure(const struct task *task)
{
	static const char *const cures[] = {
		"give it a longer SCHED_DEADLINE runtime, or do less in a cycle",
		"make that CPU's real-time threads sleep more, or raise sched_rt_runtime_us (from Linux 6.12, lower the runtime of the CPU's fair_server in debugfs)",
		"raise its cgroup's cpu.max, or give it a real-time policy",
	};

	if (!g_strcmp0(task->policy, "SCHED_DEADLINE"))
		return cures[0];
	return task->priority ? cures[1] : cures[2];
}

/* For a task that was ready to run, and did not. */
static const char *scheduling_cure(const struct span *part)
{
	if (!rank(&part->task))
		return "give it a real-time policy, such as SCHED_FIFO";
	if (part->other.idle)
		return "keep that CPU out of deep idle states, with /dev/cpu_dma_latency";
	if (!task_is_known(&part->other))
		return "give it a CPU of its own, or look further with 'rtla timerlat'";
	if (rank(&part->other) < rank(&part->task))
		return "the kernel was slow to preempt, so use PREEMPT_RT, or isolate the CPU";
	if (rank(&part->other) >= 99)
		return "run the two on different CPUs";
	return "give it the higher priority of the two, or a CPU of its own";
}

/* For a part that is no wait. */
static const char *own_cure(const struct span *part)
{
	switch (part->cause) {
	case CAUSE_COMPUTING:
		return "do less in one cycle, or move that work to another thread";
	case CAUSE_WOKEN_LATE:
	case CAUSE_PREEMPTED:
		return scheduling_cure(part);
	case CAUSE_FAULTS:
		return "map that memory before the loop, and pin it with mark_seal() or mlockall()";
	case CAUSE_INTERRUPTS:
		return "steer them away with /proc/irq/N/smp_affinity, or move the thread";
	case CAUSE_THROTTLED:
		return throttling_cure(&part->task);
	case CAUSE_STOPPED:
		return "look for a SIGSTOP, a debugger or a frozen cgroup";
	case CAUSE_OFF_CPU:
		return "load the module to learn whether it was preempted or blocked, and by whom";
	default:
		return "leave markctl enough CPU time to read them, and run again";
	}
}

/* Whether a task of lower priority than the loop's ran in the holder's place. */
static bool is_inversion(const struct chain *chain)
{
	const struct span *root = chain->links[chain->count - 1];
	uint32_t own = rank(&chain->links[0]->task);

	return chain->count > 1 && lacks_cpu(root) && rank(&root->task) < own &&
	       rank(&root->other) < own;
}

static struct diagnosis diagnose_inversion(const struct chain *chain)
{
	struct diagnosis diagnosis = { "Priority inversion",
				       "do not share the lock" };

	/* Inheritance stops at the first wait that does not pass it on. */
	for (unsigned int i = chain->count - 1; i--;) {
		const struct span *link = chain->links[i];

		if (link->cause != CAUSE_LOCK)
			diagnosis.cure =
				"raise the priority of the thread that it waits for";
		else if (link->in_kernel)
			diagnosis.cure =
				"keep that call out of the cycle, or use a PREEMPT_RT kernel";
		else if (!link->inherits)
			diagnosis.cure =
				"use a PTHREAD_PRIO_INHERIT mutex, or do not share the lock";
	}
	return diagnosis;
}

static struct diagnosis diagnose_wait(const struct chain *chain)
{
	const struct span *wait = chain->links[0];
	const struct span *held = chain->count > 1 ? chain->links[1] : NULL;
	const char *cure = "hold the lock for less time, or do not share it";

	if (is_inversion(chain))
		return diagnose_inversion(chain);
	if (wait->cause == CAUSE_BLOCKED)
		return (struct diagnosis){
			"Blocked",
			wait->other.own ?
				"do not wait for that thread, but poll a queue for its results" :
				"move that call to a thread that is not real-time"
		};
	if (wait->in_kernel)
		cure = "keep that call out of the cycle";
	else if (held && is_wait(held))
		cure = "do not sleep with the lock held, or do not share it";
	else if (held && lacks_cpu(held))
		cure = "run the holder on another CPU than that task, or do not share the lock";
	else if (!held && !wait->inherits)
		cure = "use a PTHREAD_PRIO_INHERIT mutex, or do not share the lock";
	return (struct diagnosis){ "Lock contention", cure };
}

static struct diagnosis diagnose(const struct chain *chain)
{
	static const char *const titles[NR_CAUSES] = {
		[CAUSE_COMPUTING] = "Long computation",
		[CAUSE_WOKEN_LATE] = "Woken late",
		[CAUSE_PREEMPTED] = "Preempted",
		[CAUSE_FAULTS] = "Page faults",
		[CAUSE_INTERRUPTS] = "Interrupts",
		[CAUSE_THROTTLED] = "Throttled",
		[CAUSE_STOPPED] = "Stopped",
		[CAUSE_OFF_CPU] = "Off the CPU",
		[CAUSE_UNKNOWN] = "Cause unknown",
	};
	const struct span *part = chain->links[0];

	if (is_wait(part))
		return diagnose_wait(chain);
	return (struct diagnosis){ titles[part->cause], own_cure(part) };
}

static struct diagnosis diagnose_cycle(const struct cycle *cycle)
{
	struct chain chain;

	if (!cycle->overruns)
		return (struct diagnosis){ "No overrun", NULL };
	if (!cycle->parts->len)
		return (struct diagnosis){ "Cause unknown", NULL };
	chain = follow(cycle);
	return diagnose(&chain);
}

static bool is_in_fork(const struct run *run, uint32_t stack)
{
	static const char *const names[] = { "fork", "_Fork", "__libc_fork",
					     NULL };

	for (; stack != TREE_ROOT; stack = run_caller(run, stack))
		if (g_strv_contains(names,
				    run_frame(run, stack)->function ?: ""))
			return true;
	return false;
}

/* Whether the loop's thread, or one that it waited for, was in fork(). */
static bool blames_fork(const struct run *run, const struct cycle *cycle)
{
	struct chain chain;

	if (!cycle->overruns || !cycle->parts->len)
		return false;
	chain = follow(cycle);
	for (unsigned int i = 0; i < chain.count; i++)
		if (!lacks_cpu(chain.links[i]) &&
		    is_in_fork(run, chain.links[i]->stack))
			return true;
	return false;
}

const char *cycle_title(const struct cycle *cycle)
{
	return diagnose_cycle(cycle).title;
}

struct explanation explain(const struct run *run, const struct cycle *cycle)
{
	const struct diagnosis diagnosis = diagnose_cycle(cycle);

	return (struct explanation){
		diagnosis.title,
		cycle->parts->len ? tell(run, follow(cycle)) :
				    g_strdup("only its length was recorded"),
		blames_fork(run, cycle) ?
			"start programs with posix_spawn(), or fork before the loop" :
			diagnosis.cure,
	};
}

void print_explanation(const struct printer *printer, const struct cycle *cycle)
{
	struct explanation explanation = explain(printer->run, cycle);

	print_styled(printer, cycle->overruns ? STYLE_BAD : STYLE_STRONG,
		     explanation.title);
	fprintf(printer->out, ": %s%s%s.", explanation.story,
		explanation.cure ? "; " : "", explanation.cure ?: "");
	g_free(explanation.story);
}

char *cycle_summary(const struct run *run, const struct cycle *cycle)
{
	struct capture capture;

	print_explanation(capture_start(&capture, run), cycle);
	return capture_end(&capture);
}
