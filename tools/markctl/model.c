// SPDX-License-Identifier: MIT
/* A run: what some processes did, with every address already named. */
#include "model.h"

#include <sched.h>

#include "text.h"

#define EVENT_NAME(id, name, noun, can_fail) name,
const char *const event_names[NR_EVENTS + 1] = { EVENT_KINDS(EVENT_NAME) };

#define EVENT_NOUN(id, name, noun, can_fail) noun,
const char *const event_nouns[NR_EVENTS] = { EVENT_KINDS(EVENT_NOUN) };

const char *const action_names[NR_ACTIONS] = {
	[ACTION_FREE] = "free",
	[ACTION_REFUSED] = "refused",
};

const char *const phase_names[NR_PHASES + 1] = {
	[PHASE_CHECKED] = "checked",   [PHASE_WARM_UP] = "warm-up",
	[PHASE_SHUTDOWN] = "shutdown", [PHASE_OTHER_THREAD] = "other-thread",
	[PHASE_ALLOWED] = "allowed",   [PHASE_FIRST_CALL] = "first-call",
	[PHASE_CYCLE] = "cycle",       [PHASE_INHERITING] = "inheriting",
};

const char *const context_names[NR_CONTEXTS] = {
	[CONTEXT_ORDINARY] = "ordinary",
	[CONTEXT_REALTIME] = "realtime",
	[CONTEXT_SCOPE] = "scope",
};

const char *policy_name(unsigned int policy)
{
	static const char *const names[] = {
		[SCHED_OTHER] = "SCHED_OTHER",
		[SCHED_FIFO] = "SCHED_FIFO",
		[SCHED_RR] = "SCHED_RR",
		[SCHED_BATCH] = "SCHED_BATCH",
		[SCHED_IDLE] = "SCHED_IDLE",
		[SCHED_DEADLINE] = "SCHED_DEADLINE",
	};

	return policy < G_N_ELEMENTS(names) ? names[policy] : NULL;
}

static void process_free(void *data)
{
	struct process *process = data;

	g_array_unref(process->threads);
	g_array_unref(process->roles);
	g_array_unref(process->pools);
	for (int event = 0; event < NR_EVENTS; event++)
		g_array_unref(process->samples[event]);
	g_free(process);
}

struct run *run_new(void)
{
	struct run *run = g_new0(struct run, 1);

	run->processes = g_ptr_array_new_with_free_func(process_free);
	run->loops = g_ptr_array_new_with_free_func((GDestroyNotify)loop_free);
	for (int kind = 0; kind < NR_NOTE_KINDS; kind++)
		run->notes[kind] = g_ptr_array_new();
	run->frames = g_array_new(false, false, sizeof(struct frame));
	tree_init(&run->stacks);
	run->texts =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	return run;
}

void run_free(struct run *run)
{
	g_ptr_array_unref(run->processes);
	g_ptr_array_unref(run->loops);
	for (int kind = 0; kind < NR_NOTE_KINDS; kind++)
		g_ptr_array_unref(run->notes[kind]);
	g_array_unref(run->frames);
	tree_clear(&run->stacks);
	g_hash_table_unref(run->texts);
	g_free(run);
}

const char *run_text(struct run *run, const char *text)
{
	const char *known;
	char *safe;

	if (!text)
		return NULL;
	safe = text_make_safe(text);
	known = g_hash_table_lookup(run->texts, safe);
	if (known) {
		g_free(safe);
		return known;
	}
	g_hash_table_add(run->texts, safe);
	return safe;
}

void run_add_sentence(struct run *run, GPtrArray *list, const char *format,
		      va_list arguments)
{
	g_autofree char *sentence = g_strdup_vprintf(format, arguments);
	const char *text = run_text(run, sentence);

	if (!g_ptr_array_find(list, text, NULL))
		g_ptr_array_add(list, (char *)text);
}

void run_note(struct run *run, enum note_kind kind, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	run_add_sentence(run, run->notes[kind], format, arguments);
	va_end(arguments);
}

struct process *run_add_process(struct run *run, uint32_t pid)
{
	struct process *process = g_new0(struct process, 1);

	process->pid = pid;
	process->threads = g_array_new(false, true, sizeof(struct thread));
	process->roles = g_array_new(false, true, sizeof(struct thread));
	process->pools = g_array_new(false, true, sizeof(struct pool));
	for (int event = 0; event < NR_EVENTS; event++)
		process->samples[event] =
			g_array_new(false, false, sizeof(struct sample));
	g_ptr_array_add(run->processes, process);
	return process;
}

const struct process *run_find_process(const struct run *run, uint32_t pid)
{
	const struct process *found = NULL;

	for_each_process(process, run)
		if (process->pid == pid)
			found = process;
	return found;
}

uint32_t run_add_frame(struct run *run, const struct frame *frame)
{
	g_array_append_vals(run->frames, frame, 1);
	return run->frames->len - 1;
}

static int compare_threads(const void *a, const void *b)
{
	const struct thread *left = a, *right = b;

	return compare(left->tid, right->tid);
}

const struct thread *process_find_thread(const struct process *process,
					 uint32_t tid)
{
	struct thread key = { .tid = tid };
	guint at;

	if (!g_array_binary_search(process->threads, &key, compare_threads,
				   &at))
		return NULL;
	return &g_array_index(process->threads, struct thread, at);
}

struct thread *process_thread(struct process *process, uint32_t tid)
{
	const struct thread *known = process_find_thread(process, tid);
	struct thread thread = { .tid = tid };
	GArray *threads = process->threads;
	const struct thread *others = (const struct thread *)threads->data;
	guint at = threads->len;

	if (known)
		return (struct thread *)known;
	while (others && at && others[at - 1].tid > tid)
		at--;
	g_array_insert_val(threads, at, thread);
	return &g_array_index(threads, struct thread, at);
}

uint32_t process_role(struct process *process, const struct thread *thread)
{
	GArray *roles = process->roles;

	for (guint at = roles->len; at; at--) {
		const struct thread *role =
			&g_array_index(roles, struct thread, at - 1);

		if (role->tid == thread->tid && role->name == thread->name &&
		    role->policy == thread->policy &&
		    role->priority == thread->priority)
			return at;
	}
	return g_array_append_vals(roles, thread, 1)->len;
}

const struct thread *sample_thread(const struct process *process,
				   const struct sample *sample)
{
	if (!sample->role)
		return process_find_thread(process, sample->tid);
	return &g_array_index(process->roles, struct thread, sample->role - 1);
}

void process_add_sample(struct process *process, enum event event,
			const struct sample *sample)
{
	g_array_append_vals(process->samples[event], sample, 1);
}

uint64_t process_count(const struct process *process, enum event event)
{
	uint64_t count = 0;

	for_each_item(const struct sample, sample, process->samples[event])
		count += sample->count;
	return count;
}

double process_rate(const struct process *process)
{
	uint64_t taken =
		process_count(process, EVENT_CPU) + process->dropped[EVENT_CPU];

	return process->cpu_ns ? 1e9 * (double)taken / (double)process->cpu_ns :
				 0;
}

bool run_has_event(const struct run *run, enum event event)
{
	for_each_process(process, run)
		if (process->samples[event]->len ||
		    (event == EVENT_CPU && process->hz))
			return true;
	return false;
}

static unsigned int parse_events(const char *list)
{
	g_auto(GStrv) names = g_strsplit(list, ",", -1);
	unsigned int events = 0;

	for (enum event event = 0; event < NR_EVENTS; event++)
		if (g_strv_contains((const char *const *)names,
				    event_names[event]))
			events |= EVENT_BIT(event);
	return events;
}

/* Version 1 of a saved run has no list. */
unsigned int run_forbidden(const struct run *run)
{
	return parse_events(run->forbid ?: "alloc,fault");
}

struct forbidden run_forbidden_by_context(const struct run *run)
{
	unsigned int events = run_forbidden(run);

	return (struct forbidden){ {
		[CONTEXT_ORDINARY] = events & ~REALTIME_EVENTS,
		[CONTEXT_REALTIME] = events,
		[CONTEXT_SCOPE] = run->forbid_in_scope ?
					  parse_events(run->forbid_in_scope) :
					  events,
	} };
}

unsigned int run_forbidden_anywhere(const struct run *run)
{
	const struct forbidden forbidden = run_forbidden_by_context(run);

	return forbidden.events[CONTEXT_REALTIME] |
	       (run_calls(run) ? forbidden.events[CONTEXT_SCOPE] : 0);
}

uint64_t process_calls(const struct process *process)
{
	uint64_t calls = 0;

	for_each_item(const struct thread, role, process->roles)
		calls += role->calls;
	return calls;
}

uint64_t run_calls(const struct run *run)
{
	uint64_t calls = 0;

	for_each_process(process, run)
		calls += process_calls(process);
	return calls;
}

uint64_t run_overruns(const struct run *run)
{
	uint64_t overruns = 0;

	for_each_loop(loop, run)
		overruns += loop->overruns;
	return overruns;
}

uint64_t run_dropped(const struct run *run, enum event event)
{
	uint64_t dropped = 0;

	for_each_process(process, run)
		dropped += process->dropped[event];
	return dropped;
}
