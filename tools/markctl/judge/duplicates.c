// SPDX-License-Identifier: MIT
/* Makes one finding of a call that several sensors have seen. */
#include "judge/duplicates.h"

#include "text.h"

/* The finding that stands for all that is done under one call instruction. */
struct owner {
	struct sample *sample;
	bool timed; /* whether it came with a time of its own */
};

static bool is_in_libc(const struct frame *frame)
{
	return !frame->object ||
	       g_str_has_prefix(text_basename(frame->object), "libc.so");
}

/* A key for the thread and the place from which it called libc; or NULL. */
static char *call_site(const struct run *run, const struct sample *sample)
{
	uint32_t stack = sample->stack;
	const struct frame *frame;

	while (stack && is_in_libc(run_frame(run, stack)))
		stack = run_caller(run, stack);
	if (!stack)
		return NULL;
	frame = run_frame(run, stack);
	return g_strdup_printf("%u %p %" G_GINT64_MODIFIER "x", sample->tid,
			       (const void *)frame->object, frame->offset);
}

static void inherit_time(const struct owner *owner, const struct sample *wait)
{
	if (owner->timed)
		return;
	owner->sample->total_ns += wait->total_ns;
	owner->sample->longest_ns =
		MAX(owner->sample->longest_ns, wait->longest_ns);
}

/* Goes through the findings of one kind that are, or are not, the preload's. */
static void merge(const struct run *run, const struct process *process,
		  enum event event, bool wrapped, GHashTable *owners)
{
	const struct forbidden forbidden = run_forbidden_by_context(run);
	g_autoptr(GHashTable) fresh = g_hash_table_new(NULL, NULL);

	for_each_item(struct sample, sample, process->samples[event]) {
		struct owner *owner;
		char *site;

		if (!sample_fails(sample, event, &forbidden) ||
		    (sample->wrapped || event == EVENT_ALLOC) != wrapped)
			continue;
		site = call_site(run, sample);
		if (!site)
			continue;
		owner = g_hash_table_lookup(owners, site);
		if (!owner) {
			owner = g_new(struct owner, 1);
			*owner = (struct owner){ sample, sample->total_ns };
			g_hash_table_insert(owners, site, owner);
			g_hash_table_add(fresh, owner);
			continue;
		}
		g_free(site);
		if (wrapped || g_hash_table_contains(fresh, owner))
			continue;
		inherit_time(owner, sample);
		sample->count = 0;
	}
}

static void drop_empty(GArray *samples)
{
	guint kept = 0;

	for_each_item(const struct sample, sample, samples)
		if (sample->count)
			g_array_index(samples, struct sample, kept++) = *sample;
	g_array_set_size(samples, kept);
}

void duplicates_merge(struct run *run)
{
	for_each_process(process, run) {
		g_autoptr(GHashTable) owners = g_hash_table_new_full(
			g_str_hash, g_str_equal, g_free, g_free);

		if (!process->samples[EVENT_BLOCK]->len &&
		    !process->samples[EVENT_SYSCALL]->len)
			continue;
		/* The most informative kind comes first, and so is kept. */
		merge(run, process, EVENT_LOCK, true, owners);
		merge(run, process, EVENT_BLOCK, true, owners);
		merge(run, process, EVENT_SYSCALL, true, owners);
		merge(run, process, EVENT_ALLOC, true, owners);
		merge(run, process, EVENT_BLOCK, false, owners);
		merge(run, process, EVENT_SYSCALL, false, owners);
		drop_empty(process->samples[EVENT_BLOCK]);
		drop_empty(process->samples[EVENT_SYSCALL]);
	}
}
