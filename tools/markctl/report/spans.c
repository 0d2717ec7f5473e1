// SPDX-License-Identifier: MIT
/* Tasks, times and the spans of a cycle, in words. */
#include "report/spans.h"

#include <time.h>

const char *const cause_labels[NR_CAUSES] = {
	[CAUSE_COMPUTING] = "computing",
	[CAUSE_WOKEN_LATE] = "waiting to run",
	[CAUSE_PREEMPTED] = "preempted",
	[CAUSE_LOCK] = "waiting for a lock",
	[CAUSE_BLOCKED] = "blocked",
	[CAUSE_FAULTS] = "page faults",
	[CAUSE_INTERRUPTS] = "interrupts",
	[CAUSE_THROTTLED] = "throttled",
	[CAUSE_STOPPED] = "stopped",
	[CAUSE_OFF_CPU] = "off the CPU",
	[CAUSE_UNKNOWN] = "not known",
};

char *task_name(const struct task *task)
{
	if (task->hidden)
		return g_strdup("another user's task");
	if (task->idle)
		return g_strdup("idle");
	if (task->name)
		return g_strdup(task->name);
	return task->tid ? g_strdup_printf("thread %u", task->tid) :
			   g_strdup("an unknown task");
}

void print_task(FILE *out, const struct task *task, bool with_id)
{
	struct thread thread = { .policy = task->policy,
				 .priority = task->priority };
	g_autofree char *name = task_name(task);

	if (task->idle) {
		fputs("the idle task", out);
		return;
	}
	if (task->hidden || !task->name) {
		fputs(name, out);
	} else {
		fputs(task->kernel ? "kernel thread " : "", out);
		if (with_id && task->tid)
			fprintf(out, "%u ", task->tid);
		thread.name = name;
	}
	/* print_thread() takes such a priority for one that was refused. */
	if (task->priority && !g_strcmp0(task->policy, "SCHED_OTHER"))
		thread.policy = "SCHED_OTHER, with inherited priority";
	if (!g_strcmp0(task->policy, "SCHED_DEADLINE"))
		thread.priority = 0;
	print_thread(out, 0, &thread);
}

char *task_text(const struct task *task)
{
	struct capture capture;

	print_task(capture_start(&capture, NULL)->out, task, true);
	return capture_end(&capture);
}

void print_at(const struct printer *printer, const char *before, uint32_t stack)
{
	if (!stack)
		return;
	fprintf(printer->out, "%s at ", before);
	print_place(printer, stack);
}

static void print_other(FILE *out, const char *before, const struct span *span)
{
	if (!task_is_known(&span->other))
		return;
	fputs(before, out);
	print_task(out, &span->other, true);
}

void print_span(const struct printer *printer, const struct span *span)
{
	FILE *out = printer->out;

	switch (span->cause) {
	case CAUSE_COMPUTING:
		fputs("computing", out);
		print_at(printer, ", mostly", span->stack);
		break;
	case CAUSE_WOKEN_LATE:
		if (span->other.idle) {
			fputs("waking up, on an idle CPU", out);
			break;
		}
		fputs(cause_labels[span->cause], out);
		print_other(out, ", behind ", span);
		break;
	case CAUSE_PREEMPTED:
		fputs("preempted", out);
		print_other(out, " by ", span);
		print_at(printer, ", while", span->stack);
		break;
	case CAUSE_LOCK:
		fprintf(out, "waiting for a lock%s",
			span->in_kernel ? " in the kernel" :
			span->inherits	? " that inherits priority" :
					  "");
		print_at(printer, "", span->stack);
		print_other(out, ", held by ", span);
		print_at(printer, ", released", span->other_stack);
		break;
	case CAUSE_BLOCKED:
		fprintf(out, "blocked%s%s", span->what ? " in " : "",
			span->what ?: "");
		print_at(printer, "", span->stack);
		print_other(out, ", woken by ", span);
		print_at(printer, "", span->other_stack);
		break;
	case CAUSE_FAULTS:
		fputs("in ", out);
		print_amount(printer, MAX(span->count, 1), EVENT_FAULT,
			     ACTION_DEFAULT);
		print_at(printer, span->count > 1 ? ", the first" : "",
			 span->stack);
		break;
	case CAUSE_INTERRUPTS:
		fprintf(out, "in %s",
			text_amount(MAX(span->count, 1), "interrupt").text);
		if (span->what)
			fprintf(out, " (%s)", span->what);
		break;
	case CAUSE_THROTTLED:
		fputs("throttled by the scheduler", out);
		print_other(out, ", which ran ", span);
		break;
	case CAUSE_UNKNOWN:
		fputs("not known, as events were lost", out);
		break;
	default:
		fputs(cause_labels[span->cause], out);
		print_at(printer, "", span->stack);
	}
}

char *span_text(const struct run *run, const struct span *span)
{
	struct capture capture;

	print_span(capture_start(&capture, run), span);
	return capture_end(&capture);
}

struct short_text exact_time(uint64_t ns)
{
	if (ns < 1000000)
		return text_time(ns);
	return text_format("%s us",
			   text_count(ns / 1000 + (ns % 1000 >= 500)).text);
}

static struct tm local_time(uint64_t wall_ns)
{
	time_t seconds = (time_t)(wall_ns / 1000000000);
	struct tm local = {};

	tzset();
	localtime_r(&seconds, &local);
	return local;
}

struct short_text wall_time(uint64_t wall_ns)
{
	const struct tm local = local_time(wall_ns);
	struct short_text seconds;

	strftime(seconds.text, sizeof(seconds.text), "%F %T", &local);
	return text_format("%s.%06u", seconds.text,
			   (unsigned int)(wall_ns / 1000 % 1000000));
}

struct short_text wall_zone(uint64_t wall_ns)
{
	const struct tm local = local_time(wall_ns);
	struct short_text result;

	if (!strftime(result.text, sizeof(result.text), "%Z (%z)", &local))
		strftime(result.text, sizeof(result.text), "%z", &local);
	return result;
}
