// SPDX-License-Identifier: MIT
/* Turns what the sensors have recorded into a run, with every frame named. */
#include "monitor/record.h"

#include <inttypes.h>
#include <mark/heap.h>

#include "monitor/coverage.h"
#include "judge/teardown.h"
#include "judge/verdict.h"
#include "monitor/loops.h"
#include "page_batch.h"

struct reader {
	struct calltree_source source;
	struct run *run;
	const struct image *image;
	GHashTable *processes; /* from a member to its struct process */
	uint32_t only_node; /* the one node to read, or 0 for all */
	/* Maps a node of RUN_TREE_LOCKERS to its events. It may be NULL. */
	GHashTable *lockers;
};

/* A lock that was acquired in less than this counts as not waited for. */
#define LOCK_WAIT_NS 20000

/* A heap that refused a request must at least have room for that one too. */
static uint64_t suggest_heap(const struct run_process *slot)
{
	uint64_t request = slot->full_request_bytes;

	if (!slot->full_count || request > MARK_HEAP_MAX)
		return slot->usage[2];
	return slot->usage[2] + request + request / 4;
}

static void read_memory(struct process *process, const struct member *member)
{
	const struct run_process *slot = &member->process;

	/* A seal makes the default pool, even for a program that never uses it. */
	if (member->image->monitor->plan->pin || slot->usage[1]) {
		process->bounded = slot->bounded;
		process->heap_bytes = slot->usage[0];
		process->peak_bytes = slot->usage[1];
		process->suggested_bytes = suggest_heap(slot);
	}
	process->pinned_bytes = slot->pinned_bytes + member->held.pinned_bytes;
	process->stack_bytes = member->held.stack_bytes;
	process->stack_pinned_bytes = member->held.stack_pinned_bytes;
	process->full_count = slot->full_count;
	process->full_request_bytes = slot->full_request_bytes;
	process->full_free_bytes = slot->full_free_bytes;
	process->full_largest_bytes = slot->full_largest_bytes;
}

static struct process *process_of(struct reader *reader,
				  const struct member *member)
{
	struct process *process =
		g_hash_table_lookup(reader->processes, member);

	if (process)
		return process;
	process = run_add_process(reader->run, member->pid);
	process->name = run_text(reader->run, member->process.name);
	process->program = run_text(reader->run, reader->image->program);
	process->module = reader->image->watched;
	process->start_ns = member->process.started_ns;
	read_memory(process, member);
	g_hash_table_insert(reader->processes, (void *)member, process);
	return process;
}

static struct thread *role_of(const struct calltree_events *events)
{
	uint32_t number = process_role(events->process, &events->thread);

	return &g_array_index(events->process->roles, struct thread,
			      number - 1);
}

static void add_check(const struct calltree_events *events)
{
	struct thread *role = role_of(events);
	uint64_t total = role->checked_ns * (role->tid ? 1 : role->checks) +
			 events->sample.bytes;

	role->checks += events->sample.count;
	role->checked_ns = total / (role->tid ? 1 : role->checks);
	if (role->tid) {
		struct thread *thread =
			process_thread(events->process, role->tid);

		if (!thread->policy)
			thread_describe(thread, &events->thread);
		thread->checked = true;
	}
}

/* The trees of events are read first, so the thread already has its roles. */
static void add_cut_short(const struct calltree_events *events)
{
	events->process->cut_short = true;
	for_each_item(struct thread, role, events->process->roles)
		role->cut_short |=
			role->tid == events->thread.tid &&
			(role->tid || role->name == events->thread.name);
}

/*
 * Adds faults that were counted but raised no event: without the module that is all
 * of them, and with it those of pages that a system call populated.
 */
static bool add_counted_faults(const struct reader *reader,
			       struct calltree_events *events)
{
	struct sample *sample = &events->sample;

	events->event = EVENT_FAULT;
	sample->count = sample->bytes;
	sample->bytes = 0;
	if (reader->image->watched ||
	    (sample->stack && sample->context != CONTEXT_SCOPE))
		sample->mapping = run_text(reader->run, MAPPING_POPULATED);
	if (reader->image->watched ||
	    run_forbidden_by_context(reader->run).events[sample->context] &
		    EVENT_BIT(EVENT_FAULT))
		return sample->count;
	if (sample->phase == PHASE_CHECKED)
		events->process->unwatched_faults += sample->count;
	return false;
}

/* A call that the preload saw. The function becomes the innermost frame. */
static bool add_call(const struct reader *reader, enum event event,
		     struct calltree_events *events)
{
	const struct call_times *times = &reader->image->monitor->call_times;
	struct sample *sample = &events->sample;
	const struct calltree_events *other =
		reader->lockers ?
			g_hash_table_lookup(reader->lockers,
					    GUINT_TO_POINTER(events->other)) :
			NULL;

	events->event = event;
	sample->wrapped = true;
	if (sample->call && sample->stack)
		sample->stack = symbols_push_label(reader->source.code.symbols,
						   sample->stack, sample->call);
	sample->longest_ns = call_times_ns(times, sample->longest_ns);
	sample->total_ns =
		MAX(call_times_ns(times, sample->total_ns), sample->longest_ns);
	if (event == EVENT_LOCK && sample->longest_ns < LOCK_WAIT_NS) {
		sample->longest_ns = 0;
		sample->total_ns = 0;
	}
	if (other) {
		sample->other_stack = other->sample.stack;
		sample->other_role =
			process_role(events->process, &other->thread);
	}
	return true;
}

/* Applies a sensor's events of @kind. Returns whether to add them as a sample. */
static bool interpret(const struct reader *reader, unsigned int kind,
		      struct calltree_events *events)
{
	struct sample *sample = &events->sample;

	events->event = EVENT_ALLOC;
	switch (kind) {
	case MARKPOOL_EVENT_FAULT:
		events->event = EVENT_FAULT;
		return true;
	case MARKPOOL_EVENT_BLOCK:
		events->event = EVENT_BLOCK;
		return true;
	case MARKPOOL_EVENT_SYSCALL:
		events->event = EVENT_SYSCALL;
		return true;
	case RUN_WAIT:
		return add_call(reader, EVENT_BLOCK, events);
	case RUN_CALL:
		return add_call(reader, EVENT_SYSCALL, events);
	case RUN_LOCK:
		return add_call(reader, EVENT_LOCK, events);
	case RUN_LOCKER:
		if (reader->lockers)
			g_hash_table_insert(reader->lockers,
					    GUINT_TO_POINTER(events->node),
					    g_memdup2(events, sizeof(*events)));
		return false;
	case RUN_CALLED:
		role_of(events)->calls += sample->bytes;
		return false;
	case RUN_FREE:
		sample->action = ACTION_FREE;
		return true;
	case RUN_REFUSED:
		sample->action = ACTION_REFUSED;
		return true;
	case RUN_POPULATED:
		return add_counted_faults(reader, events);
	case RUN_HOLDING:
		events->event = EVENT_HELD;
		return true;
	case RUN_FOUND_FULL:
		events->process->full_stack = sample->stack;
		return false;
	case RUN_FORKED:
		events->process->fork_stack = sample->stack;
		return false;
	case RUN_CHECKED:
		add_check(events);
		return false;
	case RUN_FINISHED:
		process_thread(events->process, events->thread.tid)->finished =
			true;
		return false;
	case RUN_CUT_SHORT:
		add_cut_short(events);
		return false;
	default:
		return kind == RUN_ALLOC;
	}
}

static bool untag(const struct calltree_source *source,
		  struct calltree_events *events)
{
	struct reader *reader = (struct reader *)source;
	const struct member *member = g_hash_table_lookup(
		reader->image->members,
		GUINT_TO_POINTER(MARKPOOL_EVENT_NUMBER(events->tag)));
	uint32_t signal = MARKPOOL_EVENT_SIGNAL(events->tag);
	enum phase *phase = &events->sample.phase;

	if (reader->only_node && events->node != reader->only_node)
		return false;
	/* A child that died before it was listed counts with the first process. */
	member = member ?: g_hash_table_lookup(reader->image->members, NULL);
	events->process = process_of(reader, member);
	events->sample.context =
		MIN(MARKPOOL_EVENT_CONTEXT(events->tag), CONTEXT_SCOPE);
	if (signal && !coverage_is_shutdown(member, signal))
		*phase = PHASE_CHECKED;
	if (MARKPOOL_EVENT_ALLOWED(events->tag) && *phase <= PHASE_WARM_UP)
		*phase = PHASE_ALLOWED;
	return interpret(reader, MARKPOOL_EVENT_KIND(events->tag), events);
}

/* Returns how many events the tree had no room for. */
static uint64_t read_tree(struct reader *reader, struct bytes nodes)
{
	g_autoptr(GError) error = NULL;

	if (!calltree_read(&reader->source, EVENT_ALLOC, nodes, &error))
		run_note(reader->run, NOTE_REFUSAL,
			 "cannot read what %s did: %s", reader->image->program,
			 error->message);
	return nodes.size ? ((const struct markpool_node *)nodes.data)->count :
			    0;
}

static void read_tally(struct reader *reader, const struct member *member,
		       const struct tally *tally)
{
	struct calltree_events events = {
		.sample = { .count = 1 + tally->repeats,
			    .bytes = MAX(tally->amount, 0) },
		.thread = calltree_thread(reader->run, tally->thread,
					  tally->name),
		.tag = MARKPOOL_EVENT(tally->kind, member->slot.number, false,
				      tally->signal) |
		       MARKPOOL_EVENT_IN(tally->context),
	};

	events.sample.phase = tally->signal ? PHASE_SHUTDOWN : PHASE_CHECKED;
	if (tally->first_call)
		events.sample.phase = PHASE_FIRST_CALL;
	if (untag(&reader->source, &events))
		calltree_add(&events);
}

static void read_unchecked(struct process *process, const struct member *member)
{
	for (int at = 0; at < 3; at++) {
		const struct sample sample = {
			.count = member->process.unchecked[at] &
				 INT64_MAX >> 16,
			.phase = PHASE_OTHER_THREAD,
			.action = at == 1 ? ACTION_FREE : ACTION_DEFAULT,
		};

		if (sample.count)
			process_add_sample(process,
					   at < 2 ? EVENT_ALLOC : EVENT_FAULT,
					   &sample);
	}
}

/* A child of fork() that goes on to exec is listed only if it has events. */
static bool is_prelude(const struct reader *reader, const struct member *member)
{
	return member->forked && member->replaced && !member->profile.hz &&
	       !member->slot.lost &&
	       !g_hash_table_contains(reader->processes, member);
}

static void read_member(struct reader *reader, const struct member *member)
{
	g_autoptr(GError) error = NULL;
	struct process *process;

	for_each_item(const struct tally, tally, member->tallies)
		if (tally->kind != RUN_CHECKED)
			read_tally(reader, member, tally);
	if (is_prelude(reader, member))
		return;
	for_each_item(const struct tally, tally, member->tallies)
		if (tally->kind == RUN_CHECKED)
			read_tally(reader, member, tally);
	process = process_of(reader, member);
	read_unchecked(process, member);
	if (member->slot.lost &&
	    !coverage_is_shutdown(member, member->slot.lost_signal))
		process->dropped[coverage_dropped_kind(reader->run)] +=
			member->slot.lost;
	if (member->profile.hz &&
	    !sysfs_add_profile(reader->source.code.symbols, process,
			       &member->profile, &error))
		run_note(reader->run, NOTE_REFUSAL,
			 "cannot read the profile of %s (%u): %s",
			 process->name, process->pid, error->message);
	coverage_describe(process, member);
}

static struct reader reader_for(const struct image *image,
				struct symbols *symbols)
{
	return (struct reader){
		.source = { image_code(image, symbols), .tagged = untag },
		.run = symbols_run(symbols),
		.image = image,
		.processes = g_hash_table_new(NULL, NULL),
	};
}

static void read_image(const struct image *image, struct symbols *symbols)
{
	struct reader reader = reader_for(image, symbols);
	struct process *first =
		process_of(&reader, g_hash_table_lookup(image->members, NULL));
	const struct bytes *trees = image->trees, *module = image->module_trees;
	const struct member *member;
	GHashTableIter each;
	uint64_t excused;

	reader.lockers = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	read_tree(&reader, trees[RUN_TREE_LOCKERS]);
	first->dropped[coverage_dropped_kind(reader.run)] +=
		read_tree(&reader, trees[RUN_TREE_LATE]);
	first->dropped[EVENT_FAULT] +=
		read_tree(&reader, module[MARKPOOL_TREE_LATE]);
	first->dropped[EVENT_BLOCK] +=
		read_tree(&reader, module[MARKPOOL_TREE_WAITS]);
	first->dropped[EVENT_SYSCALL] +=
		read_tree(&reader, module[MARKPOOL_TREE_SYSCALLS]);
	first->dropped[EVENT_HELD] += read_tree(&reader, trees[RUN_TREE_HELD]);
	excused = read_tree(&reader, trees[RUN_TREE_EXCUSED]) +
		  read_tree(&reader, module[MARKPOOL_TREE_EXCUSED]) +
		  read_tree(&reader, module[MARKPOOL_TREE_BLOCKS]);
	if (excused)
		run_note(
			reader.run, NOTE_REMARK,
			"%s (%u) had %" PRIu64
			" more events, allowed or outside the check, than are listed",
			first->name, first->pid, excused);
	first->events_lost = read_tree(&reader, trees[RUN_TREE_NOTES]) ||
			     excused;
	g_hash_table_iter_init(&each, image->members);
	while (g_hash_table_iter_next(&each, NULL, (void **)&member))
		read_member(&reader, member);
	g_hash_table_unref(reader.lockers);
	g_hash_table_unref(reader.processes);
}

static int compare_starts(const void *a, const void *b)
{
	return compare((*(const struct process *const *)a)->start_ns,
		       (*(const struct process *const *)b)->start_ns);
}

void record_read_all(struct monitor *monitor)
{
	struct symbols *symbols = symbols_new(monitor->run, monitor->objects);

	for (guint at = 0; at < monitor->images->len; at++)
		read_image(monitor->images->pdata[at], symbols);
	loops_gather(monitor->recorder, symbols);
	symbols_free(symbols);
	call_times_describe(&monitor->call_times, monitor->run);
	g_ptr_array_sort(monitor->run->processes, compare_starts);
}

GSList *record_find_late(struct image *image, struct bytes nodes, uint32_t node)
{
	struct run *run = run_new();
	struct symbols *symbols = symbols_new(run, image->monitor->objects);
	struct reader reader = reader_for(image, symbols);
	g_autofree char *copy = g_memdup2(nodes.data, nodes.size);
	struct member *member;
	GSList *late = NULL;
	const struct process *process;
	GHashTableIter each;

	run->forbid = image->monitor->run->forbid;
	run->forbid_in_scope = image->monitor->run->forbid_in_scope;
	run->within = image->monitor->run->within;
	reader.only_node = node;
	page_batch_limit();
	read_tree(&reader, (struct bytes){ copy, nodes.size });
	page_batch_unlimit();
	teardown_excuse(run);
	allow_apply(image->monitor->options->allow, run);
	allow_apply_sites(image->monitor->options->allow, run, false);
	g_hash_table_iter_init(&each, reader.processes);
	while (g_hash_table_iter_next(&each, (void **)&member,
				      (void **)&process))
		if (verdict_came_late(run, process))
			late = g_slist_prepend(late, member);
	g_hash_table_unref(reader.processes);
	symbols_free(symbols);
	run_free(run);
	return late;
}
