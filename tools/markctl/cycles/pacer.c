// SPDX-License-Identifier: MIT
/*
 * Finds one real-time thread's cycles, from where it sleeps.
 *
 * The place with the most sleeps is its loop's wait, and all other sleeps fall
 * inside a cycle. If that wait stays away for long while another keeps coming, the
 * thread has moved on to another loop. But if it then comes back, all that time was
 * one cycle of the first.
 */
#include "cycles/pacer.h"

#include "cycles/election.h"

/* A loop's wait is chosen after so many sleeps, or after so long. */
#define ELECTORATE 32
#define PATIENCE_NS 1000000000

/* A slow loop is waited for this many periods. */
#define PATIENCE_PERIODS 10

#define MAX_RESTS 16384
#define MAX_KIN 256
#define MAX_FORMERS 16
#define MAX_PASSES 64

struct pace {
	bool is_known;
	struct rest wait; /* the first at that place */
	bool is_open;
	struct rest opening; /* the one after which the present cycle began */
	uint64_t previous_ns; /* when the cycle before that began, or 0 */
	uint64_t count; /* of its sleeps... */
	uint64_t slept_ns; /* ...and how long they took */
};

/* The thread's latest call of a wait at one place, whether it slept or not. */
struct pass {
	uint32_t site;
	uint32_t depth; /* how many outer frames the site is of; 0 for all */
	uint64_t ns;
};

struct pacer {
	const struct pacing *pacing;
	struct pace pace;
	GArray *formers; /* the paces from which it moved on, oldest first */
	GArray *passes;
	GArray *rests; /* since the present cycle began; all, until there is a loop */
	GHashTable *kin; /* an enum kinship plus one, by two sites in a word */
	/* By site: 2 if it is in mark_period_wait(), or else 1. */
	GHashTable *marks;
	struct rest latest; /* in progress while @is_asleep */
	bool is_asleep;
	bool is_preempted;
	bool is_candidate; /* whether @latest could be a loop's wait */
	bool is_checked; /* whether it has been seen to run while it was */
	bool had_loop;
	struct markpool_entry
		wake; /* its latest since it last ran, or zeroes */
	struct markpool_activity who;
	uint64_t alive_ns; /* when it was last seen to be in its cycle */
	uint64_t held_up_ns; /* when it last waited for markctl */
	uint64_t awake_ns; /* since when it has not rested */
	uint64_t longest_ns;
};

struct pacer *pacer_new(const struct pacing *pacing)
{
	struct pacer *pacer = g_new0(struct pacer, 1);

	pacer->pacing = pacing;
	pacer->rests = g_array_new(false, false, sizeof(struct rest));
	pacer->formers = g_array_new(false, false, sizeof(struct pace));
	pacer->passes = g_array_new(false, false, sizeof(struct pass));
	pacer->kin = g_hash_table_new(NULL, NULL);
	pacer->marks = g_hash_table_new(NULL, NULL);
	return pacer;
}

void pacer_free(struct pacer *pacer)
{
	g_array_unref(pacer->rests);
	g_array_unref(pacer->formers);
	g_array_unref(pacer->passes);
	g_hash_table_unref(pacer->kin);
	g_hash_table_unref(pacer->marks);
	g_free(pacer);
}

static enum kinship kinship(struct pacer *pacer, const struct rest *a,
			    const struct rest *b)
{
	const struct pacing *pacing = pacer->pacing;
	const struct raw_stack *left = catalog_get(pacing->catalog, a->stack);
	const struct raw_stack *right = catalog_get(pacing->catalog, b->stack);
	void *key = GSIZE_TO_POINTER((uint64_t)a->who.site << 32 | b->who.site);
	guint known = GPOINTER_TO_UINT(g_hash_table_lookup(pacer->kin, key));

	if (!known && left && right && a->who.call == b->who.call &&
	    g_hash_table_size(pacer->kin) < MAX_KIN) {
		known = 1 + pacing->host->compare(pacing->host, left, right);
		g_hash_table_insert(pacer->kin, key, GUINT_TO_POINTER(known));
	}
	return known ? known - 1 : KIN_NONE;
}

static bool is_marked(struct pacer *pacer, const struct rest *rest)
{
	const struct pacing *pacing = pacer->pacing;
	const struct raw_stack *stack =
		catalog_get(pacing->catalog, rest->stack);
	void *site = GUINT_TO_POINTER(rest->who.site);
	guint known = GPOINTER_TO_UINT(g_hash_table_lookup(pacer->marks, site));

	if (!known && stack && g_hash_table_size(pacer->marks) < MAX_KIN) {
		known = 1 + pacing->host->is_marked(pacing->host, stack);
		g_hash_table_insert(pacer->marks, site,
				    GUINT_TO_POINTER(known));
	}
	return known == 2;
}

static bool is_at(const struct pace *pace, const struct rest *rest)
{
	return pace->is_known && rest->who.site == pace->wait.who.site &&
	       (pace->wait.uninterruptible || !rest->uninterruptible);
}

/* A loop may call its function for waiting from several places. */
static bool is_wait_of(struct pacer *pacer, const struct pace *pace,
		       const struct rest *rest)
{
	uint64_t usual_ns = pace->slept_ns / MAX(pace->count, 1);
	enum kinship kin;

	if (is_at(pace, rest))
		return true;
	if (!pace->is_known || rest->uninterruptible ||
	    rest->marked != pace->wait.marked)
		return false;
	kin = kinship(pacer, &pace->wait, rest);
	return kin == KIN_SAME_PATH ||
	       (kin == KIN_SAME_WAIT && rest_ns(rest) <= 2 * usual_ns &&
		usual_ns <= 2 * rest_ns(rest));
}

/* For how long the thread has rested in its present cycle, up to @end_ns. */
static uint64_t rested_ns(const struct pacer *pacer, uint64_t end_ns)
{
	uint64_t sum = 0;

	for_each_item(const struct rest, rest, pacer->rests)
		if (rest->sleep_ns < end_ns)
			sum += MIN(rest->run_ns ?: end_ns, end_ns) -
			       rest->sleep_ns;
	return sum;
}

static void close_cycle(struct pacer *pacer, struct pace *pace, uint16_t signal,
			uint64_t end_ns, bool unfinished)
{
	struct lap lap = {
		.who = pace->opening.who,
		.stack = pace->wait.stack ?: pace->opening.stack,
		.start_ns = pace->opening.start_ns,
		.run_ns = MIN(pace->opening.run_ns, end_ns),
		.end_ns = end_ns,
		.previous_ns = pace->previous_ns,
		.parked_ns = unfinished ? rested_ns(pacer, end_ns) : 0,
		.marked = pace->wait.marked,
		.unfinished = unfinished,
		.held_up = pacer->held_up_ns >= pace->opening.start_ns &&
			   pacer->held_up_ns <= end_ns,
	};

	lap.who.site = pace->wait.who.site;
	lap.who.call = pace->wait.who.call;
	lap.who.signal = signal;
	if (pace->is_open && lap.start_ns <= end_ns) {
		ledger_add(pacer->pacing->ledger, &lap);
		pace->previous_ns = lap.start_ns;
		pacer->had_loop = true;
	}
	pace->is_open = false;
}

static void take_wait(struct pacer *pacer, const struct rest *rest)
{
	struct pace *pace = &pacer->pace;

	close_cycle(pacer, pace, rest->who.signal, rest->sleep_ns, false);
	pace->opening = *rest;
	/* A timer may be set for a time that is long past. */
	pace->opening.start_ns =
		MAX(rest->start_ns, pace->previous_ns ?: rest->sleep_ns);
	pace->is_open = !rest->killed;
	pace->count++;
	pace->slept_ns += rest_ns(rest);
	g_array_set_size(pacer->rests, 0);
}

static void take(struct pacer *pacer, const struct rest *rest)
{
	for (guint at = 0; at < pacer->formers->len; at++) {
		const struct pace *former =
			&g_array_index(pacer->formers, struct pace, at);

		if (is_at(former, rest) &&
		    (rest->marked || !pacer->pace.wait.marked)) {
			pacer->pace = *former;
			g_array_set_size(pacer->formers, at);
		}
	}
	if (is_wait_of(pacer, &pacer->pace, rest))
		take_wait(pacer, rest);
	else
		g_array_append_vals(pacer->rests, rest, 1);
}

static bool is_pass_of(const struct pacer *pacer, const struct pace *pace,
		       const struct pass *pass)
{
	const struct raw_stack *stack =
		catalog_get(pacer->pacing->catalog,
			    pace->wait.stack ?: pace->opening.stack);

	if (!pass->depth)
		return pass->site == pace->wait.who.site;
	return stack && pass->depth <= stack->depth &&
	       pass->site == markpool_stack_hash(stack->frames + stack->depth -
							 pass->depth,
						 pass->depth);
}

/*
 * What follows a loop's last wait is in no cycle, though the thread may have been
 * woken late. A loop that has fallen behind calls its wait long after it last slept.
 */
static void close_loop(struct pacer *pacer, struct pace *pace)
{
	uint64_t end_ns = pace->opening.run_ns;

	if (!pace->is_open)
		return;
	for_each_item(const struct pass, pass, pacer->passes)
		if (is_pass_of(pacer, pace, pass))
			end_ns = MAX(end_ns, pass->ns);
	close_cycle(pacer, pace, pacer->who.signal, end_ns,
		    end_ns == pace->opening.run_ns);
}

static void move_on(struct pacer *pacer)
{
	if (pacer->formers->len == MAX_FORMERS) {
		close_loop(pacer,
			   &g_array_index(pacer->formers, struct pace, 0));
		g_array_remove_index(pacer->formers, 0);
	}
	g_array_append_val(pacer->formers, pacer->pace);
}

/* Makes a loop of the sleeps that are in no cycle yet, if they show one. */
static void elect(struct pacer *pacer)
{
	const struct rest *winner = election_hold(pacer->rests);
	g_autoptr(GArray) rests = NULL;

	if (!winner) {
		if (pacer->rests->len >= MAX_RESTS)
			g_array_remove_range(pacer->rests, 1, MAX_RESTS / 2);
		return;
	}
	if (pacer->pace.is_known)
		move_on(pacer);
	pacer->pace = (struct pace){ .is_known = true, .wait = *winner };
	rests = g_steal_pointer(&pacer->rests);
	pacer->rests = g_array_new(false, false, sizeof(struct rest));
	for_each_item(const struct rest, rest, rests)
		take(pacer, rest);
}

static bool is_time_to_elect(const struct pacer *pacer, uint64_t now)
{
	const struct pace *pace = &pacer->pace;
	guint count = pacer->rests->len;
	uint64_t waited_ns;

	/* Votes that chose nothing are not counted again at every sleep. */
	if (!count || (count > ELECTORATE && count % ELECTORATE))
		return false;
	waited_ns = now - g_array_index(pacer->rests, struct rest, 0).sleep_ns;
	if (!pace->is_known)
		return count >= ELECTORATE || waited_ns > PATIENCE_NS;
	return count >= MAX_RESTS ||
	       (count >= ELECTORATE && waited_ns > PATIENCE_NS &&
		waited_ns / PATIENCE_PERIODS >
			pace->slept_ns / MAX(pace->count, 1));
}

/* The thread has not rested since it was last seen. */
static void see_alive(struct pacer *pacer, uint64_t ns)
{
	pacer->alive_ns = ns;
	pacer->awake_ns = MIN(pacer->awake_ns ?: ns, ns);
	pacer->longest_ns = MAX(pacer->longest_ns, ns - pacer->awake_ns);
}

static void see_awake(struct pacer *pacer, const struct markpool_entry *entry)
{
	pacer->who = entry->activity;
	pacer->is_preempted = entry->flags & MARKPOOL_ENTRY_PREEMPTED;
	see_alive(pacer, entry->ns);
}

void pacer_pass(struct pacer *pacer, uint32_t site, uint32_t depth, uint64_t ns)
{
	const struct pass fresh = { site, depth, ns };
	struct pass *oldest = NULL;

	for_each_item(struct pass, pass, pacer->passes) {
		if (pass->site == site) {
			*pass = fresh;
			return;
		}
		if (!oldest || pass->ns < oldest->ns)
			oldest = pass;
	}
	if (oldest && pacer->passes->len == MAX_PASSES)
		*oldest = fresh;
	else
		g_array_append_val(pacer->passes, fresh);
}

void pacer_sample(struct pacer *pacer, const struct markpool_entry *entry)
{
	pacer->is_checked = true;
	see_awake(pacer, entry);
}

void pacer_sleep(struct pacer *pacer, uint64_t position)
{
	const struct pacing *pacing = pacer->pacing;
	const struct markpool_entry *entry =
		history_at(pacing->history, position);

	see_awake(pacer, entry);
	if (entry->flags & MARKPOOL_ENTRY_BYPASS)
		pacer->held_up_ns = entry->ns;
	if (entry->flags & RUN_ENTRY_NO_SLEEP)
		pacer_pass(pacer, entry->activity.site, 0, entry->ns);
	pacer->is_asleep = true;
	pacer->latest = (struct rest){
		.who = entry->activity,
		.stack = catalog_site(pacing->catalog, pacing->history,
				      position),
		.sleep_ns = entry->ns,
		.uninterruptible = entry->flags &
				   MARKPOOL_ENTRY_UNINTERRUPTIBLE,
	};
	pacer->is_candidate = (entry->flags & ~(MARKPOOL_ENTRY_UNINTERRUPTIBLE |
						RUN_ENTRY_NO_SLEEP)) ==
				      MARKPOOL_ENTRY_REALTIME &&
			      entry->activity.call != UINT16_MAX &&
			      (!entry->activity.holder ||
			       is_at(&pacer->pace, &pacer->latest));
	/* The sleep may last for hours, and the history will not. */
	if (pacer->is_candidate && !(entry->flags & RUN_ENTRY_NO_SLEEP) &&
	    is_at(&pacer->pace, &pacer->latest))
		close_cycle(pacer, &pacer->pace, entry->activity.signal,
			    entry->ns, false);
}

void pacer_wake(struct pacer *pacer, const struct markpool_entry *entry)
{
	pacer->wake = *entry;
}

static void forget(struct pacer *pacer)
{
	g_array_set_size(pacer->rests, 0);
	pacer->pace.is_open = false;
	pacer->pace.previous_ns = 0;
	for_each_item(struct pace, former, pacer->formers)
		former->is_open = false;
	pacer->wake = (struct markpool_entry){};
	pacer->is_asleep = false;
	pacer->is_preempted = false;
	pacer->awake_ns = 0;
}

void pacer_run(struct pacer *pacer, uint64_t ns)
{
	const struct markpool_entry wake = pacer->wake;
	struct rest *rest = &pacer->latest;
	bool rested;

	pacer->wake = (struct markpool_entry){};
	if (pacer->is_preempted)
		see_alive(pacer, ns);
	pacer->is_preempted = false;
	if (!pacer->is_asleep)
		return;
	if (wake.flags & MARKPOOL_ENTRY_EARLY) {
		forget(pacer);
		return;
	}
	pacer->is_checked = true;
	pacer->is_asleep = false;
	rest->killed = wake.flags & MARKPOOL_ENTRY_KILLED;
	rest->run_ns = ns;
	rest->start_ns = MIN(wake.wake.due_ns ?: wake.ns ?: ns, ns);
	rested = pacer->is_candidate && !(wake.flags & RUN_ENTRY_NO_SLEEP);
	if (rested)
		pacer->awake_ns = MAX(rest->start_ns, rest->sleep_ns);
	else if (pacer->held_up_ns == rest->sleep_ns)
		pacer->awake_ns += ns - rest->sleep_ns;
	see_alive(pacer, rest->killed ? wake.ns : ns);
	if (!rested)
		return;
	rest->marked = is_marked(pacer, rest);
	take(pacer, rest);
	if ((rest->marked && !pacer->pace.wait.marked) ||
	    is_time_to_elect(pacer, ns))
		elect(pacer);
}

void pacer_interrupt(struct pacer *pacer)
{
	if (!pacer->pace.is_known)
		elect(pacer);
	forget(pacer);
}

/* A thread that was killed, or told to end, may have been in a cycle until then. */
static void close_last(struct pacer *pacer, uint64_t ns, bool killed)
{
	const struct cycles_host *host = pacer->pacing->host;
	struct markpool_activity who = pacer->who;
	struct pace *pace = &pacer->pace;
	uint64_t told_ns;

	who.signal = 0;
	told_ns = host->signal_time(host, &who);
	if (told_ns > pace->opening.start_ns && told_ns <= ns)
		close_cycle(pacer, pace, 0, told_ns, true);
	else if (killed)
		close_cycle(pacer, pace, pacer->who.signal, pacer->alive_ns,
			    true);
	else
		close_loop(pacer, pace);
}

void pacer_run_on(struct pacer *pacer, uint64_t ns)
{
	const struct cycles_host *host = pacer->pacing->host;

	ns = ns ?: host->exit_time(host, &pacer->who);
	if (!pacer->awake_ns || ns < pacer->alive_ns)
		return;
	/* It has been woken, and has yet to get a CPU. */
	if (pacer->wake.ns > pacer->latest.sleep_ns && pacer->wake.ns <= ns)
		pacer_run(pacer, ns);
	if (pacer->is_asleep && pacer->is_candidate)
		pacer->alive_ns = ns;
	else
		see_alive(pacer, ns);
}

const struct markpool_activity *pacer_thread(const struct pacer *pacer)
{
	return &pacer->who;
}

bool pacer_end(struct pacer *pacer, uint64_t ns, bool killed,
	       uint64_t *longest_ns)
{
	if (pacer->is_asleep && pacer->is_candidate) {
		pacer->latest.killed = true;
		take(pacer, &pacer->latest);
	}
	/* The few sleeps of a marked loop's last cycle are no loop of their own. */
	if (!pacer->pace.wait.marked)
		elect(pacer);
	for_each_item(struct pace, former, pacer->formers)
		close_loop(pacer, former);
	if (pacer->pace.is_open)
		close_last(pacer, ns, killed);
	*longest_ns = pacer->longest_ns;
	return pacer->had_loop || !pacer->is_checked;
}
