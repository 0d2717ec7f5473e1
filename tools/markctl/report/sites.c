// SPDX-License-Identifier: MIT
/* A run's events, grouped by the source lines of their call stacks. */
#include "report/sites.h"

#include "symbols/frame.h"
#include "report/projection.h"

struct entry {
	const struct process *process;
	guint rank; /* of that process, among those of its sites */
	const struct sample *sample;
	uint32_t lines; /* its stack's node in the projection */
	const char *callee; /* with BY_OWN_STACK */
};

/* An unrolled loop calls from many addresses, and is still one line. */
static uint64_t line_or_offset(const struct frame *frame)
{
	return frame->file ? frame->line : frame->offset;
}

static guint line_hash(const void *key)
{
	const struct frame *frame = key;

	return g_direct_hash(frame->function) * 31 + line_or_offset(frame);
}

static gboolean line_equal(const void *a, const void *b)
{
	const struct frame *left = a, *right = b;

	return left->function == right->function && left->file == right->file &&
	       left->object == right->object &&
	       line_or_offset(left) == line_or_offset(right);
}

static int compare_places(const struct entry *left, const struct entry *right)
{
	const struct sample *a = left->sample, *b = right->sample;

	if (left->lines != right->lines)
		return compare(left->lines, right->lines);
	if (left->callee != right->callee)
		return g_strcmp0(left->callee, right->callee);
	if (a->phase != b->phase)
		return compare(a->phase, b->phase);
	if (a->context != b->context)
		return compare(a->context, b->context);
	if (a->call != b->call)
		return g_strcmp0(a->call, b->call);
	return compare(a->action, b->action) ?:
					       g_strcmp0(a->mapping, b->mapping);
}

static int compare_entries(const void *a, const void *b)
{
	const struct entry *left = a, *right = b;

	return compare_places(left, right)			      ?:
		       compare(left->rank, right->rank)		      ?:
		       compare(left->sample->tid, right->sample->tid) ?:
		       compare(left->sample->role, right->sample->role);
}

static void site_add(struct site *site, const struct entry *entry)
{
	const struct sample *sample = entry->sample;
	struct sample *sum = &site->sum;

	if (sample_weight(sample, site->event) > site->heaviest) {
		site->heaviest = sample_weight(sample, site->event);
		sum->stack = sample->stack;
		/* The number of a role has a meaning only in its own process. */
		if (entry->process == site->process) {
			sum->other_stack = sample->other_stack;
			sum->other_role = sample->other_role;
		}
	}
	sum->count += sample->count;
	if (__builtin_add_overflow(sum->bytes, sample->bytes, &sum->bytes))
		sum->bytes = UINT64_MAX;
	if (__builtin_add_overflow(sum->total_ns, sample->total_ns,
				   &sum->total_ns))
		sum->total_ns = UINT64_MAX;
	sum->longest_ns = MAX(sum->longest_ns, sample->longest_ns);
	if (sample->first_ns &&
	    (!sum->first_ns || sample->first_ns < sum->first_ns))
		sum->first_ns = sample->first_ns;
	if (entry->process != site->process)
		site->other_processes += entry->process != entry[-1].process;
	else if (sample->tid != sum->tid || sample->role != sum->role)
		g_array_append_vals(site->threads, sample, 1);
	sum->tid = sample->tid;
	sum->role = sample->role;
}

static struct entry entry_for(const struct sample *sample,
			      struct projection *lines, enum grouping grouping)
{
	const struct run *run = lines->run;
	struct entry entry = { .sample = sample };
	uint32_t stack = sample->stack;

	if (grouping == BY_OWN_STACK) {
		uint32_t callee;

		stack = stack_own_part(run, stack);
		callee = stack_callee(run, stack, sample->stack);
		if (callee &&
		    frame_owner(run_frame(run, callee)) != OWNER_MARKPOOL)
			entry.callee = run_frame(run, callee)->function;
	}
	entry.lines = projection_map(lines, TREE_ROOT, stack);
	return entry;
}

/* The sites of @event in @count processes, which are taken as one. */
static void add_sites(GArray *sites, struct projection *lines,
		      struct process *const *processes, guint count,
		      enum event event, enum grouping grouping)
{
	g_autoptr(GArray)
		entries = g_array_new(false, false, sizeof(struct entry));

	for (guint rank = 0; rank < count; rank++) {
		for_each_item(const struct sample, sample,
			      processes[rank]->samples[event]) {
			struct entry entry = entry_for(sample, lines, grouping);

			entry.process = processes[rank];
			entry.rank = rank;
			g_array_append_val(entries, entry);
		}
	}
	g_array_sort(entries, compare_entries);
	for_each_item(const struct entry, entry, entries) {
		const struct sample *sample = entry->sample;

		if (entry == (struct entry *)entries->data ||
		    compare_places(entry - 1, entry)) {
			struct site site = {
				.process = entry->process,
				.event = event,
				.callee = entry->callee,
				.sum.stack = sample->stack,
				.sum.mapping = sample->mapping,
				.sum.call = sample->call,
				.sum.context = sample->context,
				.sum.phase = sample->phase,
				.sum.action = sample->action,
				.threads = g_array_new(false, false,
						       sizeof(struct sample)),
			};

			g_array_append_val(sites, site);
		}
		site_add(&g_array_index(sites, struct site, sites->len - 1),
			 entry);
	}
}

/* Frees rank below allocations, whose cure removes them. Harmless events are last. */
static unsigned int urgency_rank(const struct site *site)
{
	if (!(EVENT_BIT(site->event) & LATE_EVENTS) ||
	    (EVENT_BIT(site->event) & REALTIME_EVENTS &&
	     site->sum.context == CONTEXT_ORDINARY))
		return site->event;
	return site->sum.action == ACTION_FREE;
}

static int compare_sites(const void *a, const void *b)
{
	const struct site *left = a, *right = b;
	uint64_t left_weight = sample_weight(&left->sum, left->event);
	uint64_t right_weight = sample_weight(&right->sum, right->event);

	if (left->sum.phase != right->sum.phase)
		return compare(left->sum.phase, right->sum.phase);
	if (urgency_rank(left) != urgency_rank(right))
		return compare(urgency_rank(left), urgency_rank(right));
	if (left->sum.longest_ns != right->sum.longest_ns)
		return compare(right->sum.longest_ns, left->sum.longest_ns);
	if (left_weight != right_weight)
		return compare(right_weight, left_weight);
	if (left->sum.bytes != right->sum.bytes)
		return compare(right->sum.bytes, left->sum.bytes);
	return compare(left->sum.first_ns, right->sum.first_ns);
}

static void site_clear(void *site)
{
	g_array_unref(((struct site *)site)->threads);
}

GArray *sites_new(const struct run *run, unsigned int events,
		  enum grouping grouping)
{
	GArray *sites = g_array_new(false, false, sizeof(struct site));
	struct process *const *processes =
		(struct process **)run->processes->pdata;
	guint count = run->processes->len;
	struct projection lines;

	g_array_set_clear_func(sites, site_clear);
	projection_init(&lines, run, line_hash, line_equal);
	for (enum event event = 0; event < NR_EVENTS; event++) {
		/* Processes share their sites, but each holds blocks of its own. */
		guint step = grouping == BY_OWN_STACK && event != EVENT_HELD ?
				     count :
				     1;

		for (guint at = 0; events & EVENT_BIT(event) && at < count;
		     at += step)
			add_sites(sites, &lines, processes + at, step, event,
				  grouping);
	}
	projection_clear(&lines);
	g_array_sort(sites, compare_sites);
	return sites;
}
