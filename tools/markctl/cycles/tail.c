// SPDX-License-Identifier: MIT
/* Finds where a loop's last cycle ended. */
#include "cycles/tail.h"

#define MAX_PASSES 64

/* Of a tail's samples, about this many are looked into. */
#define SAMPLES_READ 256

void passes_add(GArray *passes, struct pass fresh)
{
	struct pass *oldest = NULL;

	for_each_item(struct pass, pass, passes) {
		if (pass->site == fresh.site) {
			*pass = fresh;
			return;
		}
		if (!oldest || pass->ns < oldest->ns)
			oldest = pass;
	}
	if (oldest && passes->len == MAX_PASSES)
		*oldest = fresh;
	else
		g_array_append_val(passes, fresh);
}

static bool is_pass_of(const struct pass *pass, uint32_t site,
		       const struct raw_stack *stack)
{
	if (!pass->depth)
		return pass->site == site;
	return stack && pass->depth <= stack->depth &&
	       pass->site == markpool_stack_hash(stack->frames + stack->depth -
							 pass->depth,
						 pass->depth);
}

uint64_t passes_latest(const GArray *passes, uint32_t site,
		       const struct raw_stack *stack)
{
	uint64_t latest = 0;

	for_each_item(const struct pass, pass, passes)
		if (is_pass_of(pass, site, stack))
			latest = MAX(latest, pass->ns);
	return latest;
}

/* The stack of the entry at @at, or 0 if it is no sleep or sample of @tid's. */
static uint32_t stack_at(const struct pacing *pacing, uint64_t at, uint32_t tid)
{
	const struct markpool_entry *entry = history_at(pacing->history, at);

	if (entry->kind == MARKPOOL_ENTRY_SLEEP &&
	    entry->activity.task.tid == tid)
		return catalog_site(pacing->catalog, pacing->history, at);
	if (entry->kind == MARKPOOL_ENTRY_SAMPLE &&
	    entry->activity.task.tid == tid)
		return catalog_stack(pacing->catalog, pacing->history, at,
				     ROOM_FOR_ALL);
	return 0;
}

void tail_narrow(struct tail *tail, const struct pacing *pacing, uint32_t tid,
		 const struct raw_stack *wait)
{
	const struct tail whole = *tail;
	const uint64_t stride_ns =
		(whole.outside_ns - whole.inside_ns) / SAMPLES_READ;
	const struct markpool_entry *entry;
	bool is_inside = false, is_off_cpu = false;
	uint32_t last = 0;
	uint64_t due_ns = 0;

	for_each_entry(entry, at, pacing->history, whole.inside_ns,
		       whole.outside_ns) {
		bool leaves_cpu = entry->kind == MARKPOOL_ENTRY_SLEEP ||
				  entry->flags & MARKPOOL_ENTRY_PREEMPTED;
		uint32_t stack = leaves_cpu || entry->ns >= due_ns ?
					 stack_at(pacing, at, tid) :
					 0;

		/* A thread stays where it is until it next gets a CPU. */
		if (entry->kind == MARKPOOL_ENTRY_SWITCH &&
		    entry->tasks[1].tid == tid && is_off_cpu) {
			is_off_cpu = false;
		} else if (stack) {
			if (stack != last)
				is_inside = pacing->host->leads_back(
					pacing->host,
					catalog_get(pacing->catalog, stack),
					wait);
			last = stack;
			is_off_cpu = leaves_cpu;
			due_ns = entry->ns + stride_ns;
		} else {
			continue;
		}
		if (is_inside)
			*tail = (struct tail){ entry->ns, whole.outside_ns };
		else
			tail->outside_ns = MIN(tail->outside_ns, entry->ns);
	}
}
