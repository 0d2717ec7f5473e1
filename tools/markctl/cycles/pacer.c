// SPDX-License-Identifier: MIT
/*
 * Finds one real-time thread's cycles, from where it sleeps.
 *
 * The place with the most sleeps is its loop's wait, and all other sleeps fall
 * inside a cycle. If that wait stays away for long while another keeps coming, the
 * thread has moved on to another loop. But if it then comes back, all that time was
 * one cycle of the first. If it never does, though its code could, that is no pass.
 */
#include "cycles/pacer.h"

#include "cycles/election.h"
#include "cycles/tail.h"

/* A loop's wait is chosen after so many sleeps, or after so long. */
#define ELECTORATE 32
#define PATIENCE_NS 1000000000

/* A slow loop is waited for this many periods. */
#define PATIENCE_PERIODS 10

/* Cycles say little of a thread that polled for this many times as long. */
#define POLLING_RATIO 10

#define MAX_RESTS 16384
#define MAX_KIN 256
#define MAX_FORMERS 16

struct pace {
	bool is_known;
	struct rest wait; /* the first at that place */
	bool is_open;
	struct rest opening; /* the one after which the present cycle began */
	uint64_t previous_ns; /* when the cycle before that began, or 0 */
	uint64_t count; /* of its sleeps... */
	uint64_t slept_ns; /* ...and how long they took */
	/* These are set when the thread moves on, or ends. */
	struct tail tail;
	bool is_away; /* the new loop lies inside this one */
};

struct pacer {
	const struct pacing *pacing;
	struct pace pace;
	GArray *formers; /* the paces from which it moved on, oldest first */
	GArray *passes;
	GArray *rests; /* since the present cycle began; all, until there is a loop */
	GHashTable *kin; /* an enum kinship plus one, by two sites in a word */
	struct rest latest; /* in progress while @is_asleep */
	bool is_asleep;
	bool is_preempted;
	bool is_candidate; /* whether @latest could be a loop's wait */
	bool is_checked; /* whether it has been seen to run while it was */
	uint64_t cycles;
	uint64_t covered_ns; /* by those, and by the sleeps before them */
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
	return pacer;
}

void pacer_free(struct pacer *pacer)
{
	g_array_unref(pacer->rests);
	g_array_unref(pacer->formers);
	g_array_unref(pacer->passes);
	g_hash_table_unref(pacer->kin);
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

static bool is_at(const struct pace *pace, const struct rest *rest)
{
	return pace->is_known && rest->who.site == pace->wait.who.site &&
	       (pace->wait.uninterruptible || !rest->uninterruptible);
}

static bool is_marked(const struct pacer *pacer, const struct rest *rest)
{
	const struct pacing *pacing = pacer->pacing;
	const struct raw_stack *stack =
		catalog_get(pacing->catalog, rest->stack);

	if (is_at(&pacer->pace, rest) && pacer->pace.wait.stack)
		return pacer->pace.wait.marked;
	return stack && pacing->host->is_marked(pacing->host, stack);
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

static uint32_t stack_of(const struct pace *pace)
{
	return pace->wait.stack ?: pace->opening.stack;
}

/* The cycle of @pace that is under way, if it were to end at @end_ns. */
static struct lap lap_until(const struct pacer *pacer, const struct pace *pace,
			    uint16_t signal, uint64_t end_ns)
{
	struct lap lap = {
		.who = pace->opening.who,
		.stack = stack_of(pace),
		.start_ns = pace->opening.start_ns,
		.run_ns = MIN(pace->opening.run_ns, end_ns),
		.end_ns = end_ns,
		.previous_ns = pace->previous_ns,
		.marked = pace->wait.marked,
		.held_up = pacer->held_up_ns >= pace->opening.start_ns &&
			   pacer->held_up_ns <= end_ns,
	};

	lap.who.site = pace->wait.who.site;
	lap.who.call = pace->wait.who.call;
	lap.who.signal = signal;
	return lap;
}

static void close_cycle(struct pacer *pacer, struct pace *pace, struct lap lap)
{
	if (pace->is_open && lap.start_ns <= lap.end_ns) {
		ledger_add(pacer->pacing->ledger, &lap);
		pace->previous_ns = lap.start_ns;
		pacer->cycles++;
		pacer->covered_ns +=
			lap.end_ns - MIN(pace->opening.sleep_ns, lap.end_ns);
	}
	pace->is_open = false;
}

/* The thread is about to sleep at its loop's wait. */
static void close_at(struct pacer *pacer, const struct rest *rest)
{
	close_cycle(pacer, &pacer->pace,
		    lap_until(pacer, &pacer->pace, rest->who.signal,
			      rest->sleep_ns));
}

static void take_wait(struct pacer *pacer, const struct rest *rest)
{
	struct pace *pace = &pacer->pace;

	close_at(pacer, rest);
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
			pacer->pace.is_away = false;
			g_array_set_size(pacer->formers, at);
		}
	}
	if (is_wait_of(pacer, &pacer->pace, rest))
		take_wait(pacer, rest);
	else
		g_array_append_vals(pacer->rests, rest, 1);
}

static bool is_too_long(const struct pacer *pacer, uint64_t ns)
{
	struct cycles_host *host = pacer->pacing->host;
	const struct markpool_task *task = &pacer->who.task;
	g_autofree char *name = g_strndup(task->name, sizeof(task->name));
	uint64_t deadline_ns = host->deadline(host, name, false);

	return deadline_ns && ns > deadline_ns;
}

/*
 * The thread has left its loop by @ns. It was still inside when it last called the
 * wait, as a loop that has fallen behind does without a sleep. Its stacks may show
 * more, but reading code takes time, so that is done only if the deadline is at stake.
 */
static void find_tail(struct pacer *pacer, uint64_t ns)
{
	struct pace *pace = &pacer->pace;
	const struct raw_stack *wait =
		catalog_get(pacer->pacing->catalog, stack_of(pace));
	uint64_t inside_ns =
		MAX(pace->opening.run_ns,
		    passes_latest(pacer->passes, pace->wait.who.site, wait));

	pace->tail = (struct tail){ inside_ns, MAX(ns, inside_ns) };
	if (pace->is_open &&
	    is_too_long(pacer, pace->tail.outside_ns - pace->opening.start_ns))
		tail_narrow(&pace->tail, pacer->pacing, pacer->who.task.tid,
			    wait);
}

static void close_loop(struct pacer *pacer, struct pace *pace)
{
	const struct tail *tail = &pace->tail;
	struct lap lap =
		lap_until(pacer, pace, pacer->who.signal,
			  pace->is_away ? pacer->alive_ns : tail->inside_ns);

	lap.unfinished = pace->is_away || lap.end_ns == pace->opening.run_ns;
	if (pace->is_away)
		lap.parked_ns = lap.end_ns - MIN(tail->inside_ns, lap.end_ns);
	else if (!pacer->pacing->has_samples)
		lap.unseen_ns = tail->outside_ns - tail->inside_ns;
	close_cycle(pacer, pace, lap);
}

/* @next is the first sleep of the thread's new loop. */
static void move_on(struct pacer *pacer, const struct rest *next)
{
	const struct pacing *pacing = pacer->pacing;
	struct pace *pace = &pacer->pace;

	if (pacer->formers->len == MAX_FORMERS) {
		close_loop(pacer,
			   &g_array_index(pacer->formers, struct pace, 0));
		g_array_remove_index(pacer->formers, 0);
	}
	find_tail(pacer, next->sleep_ns);
	pace->is_away = is_too_long(pacer, UINT64_MAX) && !next->marked &&
			pacing->host->leads_back(
				pacing->host,
				catalog_get(pacing->catalog, next->stack),
				catalog_get(pacing->catalog, stack_of(pace)));
	g_array_append_vals(pacer->formers, pace, 1);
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
		move_on(pacer, winner);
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
	passes_add(pacer->passes, (struct pass){ site, depth, ns });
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
		close_at(pacer, &pacer->latest);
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

static void cut_short(struct pacer *pacer, uint16_t signal, uint64_t ns)
{
	struct lap lap = lap_until(pacer, &pacer->pace, signal, ns);

	lap.unfinished = true;
	lap.parked_ns = rested_ns(pacer, ns);
	close_cycle(pacer, &pacer->pace, lap);
}

/* A thread that was killed, or told to end, may have been in a cycle until then. */
static void close_last(struct pacer *pacer, uint64_t ns, bool killed)
{
	const struct cycles_host *host = pacer->pacing->host;
	const struct rest *opening = &pacer->pace.opening;
	struct markpool_activity who = pacer->who;
	uint64_t told_ns;

	who.signal = 0;
	told_ns = host->signal_time(host, &who);
	if (told_ns > opening->start_ns && told_ns <= ns) {
		cut_short(pacer, 0, told_ns);
	} else if (killed) {
		cut_short(pacer, pacer->who.signal, pacer->alive_ns);
	} else {
		/* A signal that came during its last sleep is why it left the loop. */
		find_tail(pacer, told_ns > opening->sleep_ns && told_ns <= ns ?
					 0 :
					 ns);
		close_loop(pacer, &pacer->pace);
	}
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

/* A few sleeps while it starts or ends do not make a loop of a thread that polls. */
static bool mostly_polled(const struct pacer *pacer)
{
	uint64_t ratio = pacer->cycles < ELECTORATE ? 1 : POLLING_RATIO;

	return pacer->longest_ns / ratio > pacer->covered_ns &&
	       is_too_long(pacer, pacer->longest_ns);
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
	return !pacer->is_checked || (pacer->cycles && !mostly_polled(pacer));
}
