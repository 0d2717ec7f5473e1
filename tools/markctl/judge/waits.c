// SPDX-License-Identifier: MIT
/*
 * Tells the waits that make up a loop's cycle from those that break into it.
 *
 * A thread may have several loops, one after another, or none. So a wait is a
 * finding only by what was going on at the time: it is a stray if it came while
 * the thread was in a loop, and in no more than half of that loop's cycles. A
 * wait after the last cycle is a finding only if the thread was left hanging in it.
 */
#include "judge/waits.h"

#include <inttypes.h>

#include "symbols/frame.h"

/* Fewer sleeps than this at one place do not show a loop. */
#define FEWEST_CYCLES 3

/* A wait that shutdown finds a thread in is a hang if it has lasted this long. */
#define HANG_NS 100000000
#define HANG_CYCLES 4

/* All the waits of one thread, by one path through the source. */
struct wait {
	struct sample sum;
	bool never_cycle;
	uint64_t hung_ns; /* see time_hung() */
	enum phase verdict;
};

/* A compiler may copy a call, so lines count and not addresses. */
static char *key_of(const struct run *run, const struct sample *sample)
{
	GString *key = g_string_new(NULL);

	g_string_printf(key, "%u %u", sample->tid,
			sample->tid ? 0 : sample->role);
	for (uint32_t at = sample->stack; at; at = run_caller(run, at)) {
		const struct frame *frame = run_frame(run, at);

		g_string_append_printf(
			key, " %p %" PRIu64,
			(const void *)(frame->file ?: frame->object),
			frame->file ? frame->line : frame->offset);
	}
	return g_string_free(key, false);
}

static bool is_lock_function(const char *name)
{
	static const char *const patterns[] = {
		"*pthread_mutex_*lock*", "*pthread_rwlock_*lock*",
		"*lll_lock_wait*",	 "*mtx_*lock",
		"*::lock_contended",	 "*::read_contended",
		"*::write_contended",	 "parking_lot::*::lock_*slow",
		"g_mutex_lock*",	 "QBasicMutex::lockInternal",
	};

	for (size_t at = 0; name && at < G_N_ELEMENTS(patterns); at++)
		if (g_pattern_match_simple(patterns[at], name))
			return true;
	return false;
}

/* A condition variable's wait ends by taking its mutex, which is part of it. */
bool waits_is_for_lock(const struct run *run, uint32_t stack)
{
	bool locks = false;

	for (; stack; stack = run_caller(run, stack)) {
		const char *name = run_frame(run, stack)->function;

		if (name && strstr(name, "pthread_cond_"))
			return false;
		locks |= is_lock_function(name);
	}
	return locks;
}

static bool is_judged(const struct sample *sample)
{
	return sample->context == CONTEXT_REALTIME &&
	       (sample->phase == PHASE_CHECKED ||
		sample->phase == PHASE_ALLOWED);
}

/*
 * How long the thread had been in this wait when shutdown began, or 0 if it came to
 * its end by itself. A process that is killed takes a while to end, so the wait need
 * not last for all the time that the process is known to have run. If markctl was kept
 * from seeing when that was, a long last wait is taken for a hang.
 */
static uint64_t time_hung(const struct process *process,
			  const struct sample *sample)
{
	const struct thread *thread = process_find_thread(process, sample->tid);
	uint64_t left_ns = process->shutdown_ns - sample->last_ns;
	uint64_t longest_ns = sample->longest_ns;

	if ((thread && thread->finished) ||
	    process->shutdown_ns <= sample->last_ns ||
	    sample->last_ns + 2 * longest_ns < process->running_ns)
		return 0;
	return MIN(longest_ns, left_ns);
}

static void add_wait(GHashTable *waits, const struct run *run,
		     const struct process *process, const struct sample *sample)
{
	g_autofree char *key = key_of(run, sample);
	struct wait *wait = g_hash_table_lookup(waits, key);
	struct sample *sum;

	if (!wait) {
		wait = g_new0(struct wait, 1);
		wait->sum = *sample;
		wait->hung_ns = time_hung(process, sample);
		/* A wait that is in no system call is a page fault's. */
		wait->never_cycle = !sample->call ||
				    waits_is_for_lock(run, sample->stack);
		g_hash_table_insert(waits, g_steal_pointer(&key), wait);
		return;
	}
	wait->hung_ns = MAX(wait->hung_ns, time_hung(process, sample));
	sum = &wait->sum;
	sum->count += sample->count;
	sum->turns += sample->turns;
	sum->total_ns += sample->total_ns;
	sum->first_ns = MIN(sum->first_ns, sample->first_ns);
	sum->last_ns = MAX(sum->last_ns, sample->last_ns);
	sum->uninterruptible &= sample->uninterruptible;
}

static bool is_loop(const struct wait *wait)
{
	return !wait->never_cycle && wait->sum.count >= FEWEST_CYCLES;
}

/* Where a driver sleeps, perhaps many times a call, seldom sets a loop's pace. */
static bool sets_pace(const struct wait *wait, const GPtrArray *waits)
{
	for (guint at = 0; wait->sum.uninterruptible && at < waits->len; at++) {
		const struct wait *other = waits->pdata[at];

		if (is_loop(other) && !other->sum.uninterruptible)
			return false;
	}
	return is_loop(wait);
}

/* Sleeps that follow each other at one place, as in a retry, are one turn. */
static bool is_in_few_cycles(const struct sample *wait,
			     const struct sample *loop)
{
	return wait->first_ns < loop->last_ns &&
	       wait->last_ns > loop->first_ns && 2 * wait->turns <= loop->count;
}

static uint64_t mean_ns(const struct sample *sum)
{
	return sum->total_ns / sum->count;
}

/* A loop may call its function for waiting from several places. */
static bool is_same_wait(const struct run *run, const struct sample *a,
			 const struct sample *b)
{
	if (a->call != b->call || mean_ns(a) > 2 * mean_ns(b) ||
	    mean_ns(b) > 2 * mean_ns(a))
		return false;
	return stack_same_place(run, a->stack, b->stack);
}

static bool breaks_into(const struct run *run, const struct wait *wait,
			const struct wait *loop, const GPtrArray *waits)
{
	if (!is_in_few_cycles(&wait->sum, &loop->sum) ||
	    is_same_wait(run, &wait->sum, &loop->sum))
		return false;
	/* Of two that each seem to break into the other, the loop came first. */
	return !sets_pace(wait, waits) ||
	       !is_in_few_cycles(&loop->sum, &wait->sum) ||
	       loop->sum.first_ns < wait->sum.first_ns;
}

static enum phase judge(const struct run *run, const struct wait *wait,
			const GPtrArray *waits)
{
	bool after = false, before = false, during = false;
	uint64_t patience_ns = HANG_NS;

	if (wait->never_cycle)
		return PHASE_CHECKED;
	for (guint at = 0; at < waits->len; at++) {
		const struct wait *loop = waits->pdata[at];

		if (loop == wait || !sets_pace(loop, waits))
			continue;
		if (breaks_into(run, wait, loop, waits))
			return PHASE_CHECKED;
		patience_ns =
			MAX(patience_ns, HANG_CYCLES * mean_ns(&loop->sum));
		if (wait->sum.last_ns <= loop->sum.first_ns)
			before = true;
		else if (wait->sum.first_ns >= loop->sum.last_ns)
			after = true;
		else
			during = true;
	}
	if (during || is_loop(wait))
		return PHASE_CYCLE;
	if (after && !before && wait->hung_ns > patience_ns)
		return PHASE_CHECKED;
	if (before || after)
		return before ? PHASE_WARM_UP : PHASE_SHUTDOWN;
	return wait->sum.uninterruptible ? PHASE_CHECKED : PHASE_CYCLE;
}

static void judge_all(const struct run *run, GHashTable *waits)
{
	g_autoptr(GHashTable) threads = g_hash_table_new_full(
		NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
	GHashTableIter each;
	struct wait *wait;
	GPtrArray *own;

	g_hash_table_iter_init(&each, waits);
	while (g_hash_table_iter_next(&each, NULL, (void **)&wait)) {
		void *thread =
			GUINT_TO_POINTER(wait->sum.tid ?: ~wait->sum.role);

		if (!g_hash_table_contains(threads, thread))
			g_hash_table_insert(threads, thread, g_ptr_array_new());
		g_ptr_array_add(g_hash_table_lookup(threads, thread), wait);
	}
	g_hash_table_iter_init(&each, threads);
	while (g_hash_table_iter_next(&each, NULL, (void **)&own)) {
		for (guint at = 0; at < own->len; at++) {
			wait = own->pdata[at];
			wait->verdict = judge(run, wait, own);
		}
	}
}

static void apply(const struct run *run, GHashTable *waits, GArray *samples)
{
	for_each_item(struct sample, sample, samples) {
		g_autofree char *key = NULL;
		const struct wait *wait;

		if (!is_judged(sample))
			continue;
		key = key_of(run, sample);
		wait = g_hash_table_lookup(waits, key);
		if (wait && wait->verdict != PHASE_CHECKED)
			sample->phase = wait->verdict;
	}
}

void waits_time_open(struct run *run)
{
	for_each_process(process, run) {
		for_each_item(struct sample, sample,
			      process->samples[EVENT_BLOCK]) {
			if (!is_judged(sample) || sample->longest_ns ||
			    !sample->last_ns ||
			    sample->last_ns >= process->shutdown_ns)
				continue;
			sample->longest_ns =
				process->shutdown_ns - sample->last_ns;
			sample->total_ns = sample->longest_ns;
		}
	}
}

void waits_excuse(struct run *run)
{
	for_each_process(process, run) {
		g_autoptr(GHashTable) waits = g_hash_table_new_full(
			g_str_hash, g_str_equal, g_free, g_free);

		for_each_item(struct sample, sample,
			      process->samples[EVENT_BLOCK]) {
			if (is_judged(sample) && sample->inherits)
				sample->phase = PHASE_INHERITING;
			else if (is_judged(sample))
				add_wait(waits, run, process, sample);
		}
		judge_all(run, waits);
		apply(run, waits, process->samples[EVENT_BLOCK]);
		apply(run, waits, process->samples[EVENT_SYSCALL]);
	}
}
