// SPDX-License-Identifier: MIT
/* What the summary says of memory: a full heap, the peaks, and what to pin. */
#include <mark/units.h>
#include <math.h>

#include "judge/verdict.h"
#include "report/section.h"

/* Whether markctl left the program its own allocator, and pinned nothing. */
static bool only_watched(const struct run *run)
{
	/* A saved run of version 1 names no kinds, and was always pinned. */
	return run->forbid && !run->pin;
}

static bool would_pinning_help(const struct process *process)
{
	for_each_item(const struct sample, fault, process->samples[EVENT_FAULT])
		if (fault->phase == PHASE_CHECKED &&
		    g_strcmp0(fault->mapping, MAPPING_POPULATED))
			return true;
	return false;
}

void print_pinning_advice(const struct run *run, FILE *out)
{
	if (!only_watched(run) ||
	    !(run_forbidden(run) & EVENT_BIT(EVENT_FAULT)))
		return;
	for_each_process(process, run) {
		if (!process->own_seal && would_pinning_help(process)) {
			fprintf(out,
				"\n  Nothing was pinned. What is mapped before the seal stops\n"
				"  faulting if the program calls mark_seal(), or runs %s.\n",
				run->attached ? "under 'markctl exec --pin'" :
						"with --pin");
			return;
		}
	}
}

static void print_full_heap(struct summary *summary,
			    const struct process *process)
{
	FILE *out = summary->out;

	summary->heading = "The heap was full";
	start_line(summary);
	print_process(&summary->printer, process);
	fprintf(out, " had %s refused\n",
		text_amount(process->full_count, "request").text);
	fprintf(out, "  the first: %s",
		mark_format_size(process->full_request_bytes).text);
	if (process->full_stack) {
		fputs(", by ", out);
		print_place(&summary->printer, process->full_stack);
	}
	fprintf(out, "\n  free then: %s in all, largest block %s\n",
		mark_format_size(process->full_free_bytes).text,
		mark_format_size(process->full_largest_bytes).text);
	print_asides(summary, process, EVENT_HELD, "held by ");
}

void print_full_heaps(struct summary *summary)
{
	guint count = 0;

	for_each_process(process, summary->run)
		if (process->full_count && count++ < ASIDES_SHOWN)
			print_full_heap(summary, process);
}

static void print_process_memory(struct summary *summary,
				 const struct process *process)
{
	FILE *out = summary->out;

	start_line(summary);
	print_process(&summary->printer, process);
	if (process->heap_bytes || !only_watched(summary->run))
		fprintf(out, ": heap peak %s",
			mark_format_size(process->peak_bytes).text);
	else
		fputs(": its own allocator", out);
	if (process->bounded)
		fprintf(out, " of %s",
			mark_format_size(process->heap_bytes).text);
	if (process->sealed_ns)
		fprintf(out, ", sealed at %s",
			text_time(process->sealed_ns).text);
	else if (!process->sealed &&
		 run_verdict(summary->run) != VERDICT_UNSEALED)
		fputs(", never sealed", out);
	if (process->pinned_bytes)
		fprintf(out, ", %s pinned",
			mark_format_size(process->pinned_bytes).text);
	if (process->stack_pinned_bytes)
		fprintf(out, " (stacks: %s of %s)",
			mark_format_size(process->stack_pinned_bytes).text,
			mark_format_size(process->stack_bytes).text);
	fputc('\n', out);
	if (!process->full_count)
		print_asides(summary, process, EVENT_HELD,
			     "held at the end by ");
}

static int compare_interest(const void *a, const void *b)
{
	const struct process *left = *(const struct process *const *)a;
	const struct process *right = *(const struct process *const *)b;

	return compare(right->sealed, left->sealed) ?:
		       compare(right->peak_bytes, left->peak_bytes);
}

/* The size is one word, such as "1.5M", so that it can be pasted. */
static void print_size_option(FILE *out, uint64_t bytes)
{
	struct mark_size_text size = mark_format_size(bytes);
	char *unit;
	double number = g_ascii_strtod(size.text, &unit);

	fprintf(out, "--heap %g%c", number < 10 ? number : ceil(number),
		unit[1]);
}

void print_memory(struct summary *summary)
{
	g_autoptr(GPtrArray) processes = g_ptr_array_new();
	uint64_t suggested = 0;
	bool filled = false;

	for_each_process(process, summary->run) {
		g_ptr_array_add(processes, process);
		suggested = MAX(suggested, process->suggested_bytes);
		filled |= process->full_count > 0;
	}
	g_ptr_array_sort(processes, compare_interest);
	summary->heading = "Memory";
	for (guint i = 0; i < MIN(processes->len, SUMMARY_NOTES_SHOWN); i++)
		print_process_memory(summary, processes->pdata[i]);
	print_more(summary->out, processes->len, SUMMARY_NOTES_SHOWN, "");
	if (only_watched(summary->run) && !suggested && processes->len)
		fputs("  markctl only watched; a run with --pin measures a size for --heap\n",
		      summary->out);
	if (!suggested)
		return;
	fputs(filled ? "  try " : "  this run fits in ", summary->out);
	print_size_option(summary->out, suggested);
	fputs(filled ? ", or run with no limit to measure the need\n" : "\n",
	      summary->out);
}
