// SPDX-License-Identifier: MIT
/* The flight recorder's reader: hands each entry to whoever it is about. */
#include "cycles/cycles.h"

#include "cycles/roster.h"
#include "cycles/scopes.h"

/* A scope is judged this long after it ended, when all about it has been written. */
#define SETTLE_NS 20000000

/* A reading that finds this part of a ring filled is soon followed by another. */
#define BUSY_SHARE 16

#define MAX_PACERS (4 * MARKPOOL_THREAD_SLOTS)
#define MAX_CYCLELESS 64

struct cycles {
	struct pacing pacing;
	struct history module;
	struct history preload;
	uint64_t paced; /* the next position of pacing.history */
	uint64_t scoped; /* the next of @preload for the scopes */
	uint64_t
		noted; /* the next of @preload for the pacers and the rosters */
	GHashTable *pacers; /* by the id that entries give a thread */
	GHashTable *tids; /* those ids, by thread_key() */
	struct roster *waiters; /* the threads that have waited through libc */
	struct roster *callers; /* those that have called a scope */
	struct scopes *scopes;
	struct cycles_gaps gaps;
};

struct cycles *cycles_new(struct run *run, struct cycles_host *host,
			  struct cycles_rings rings)
{
	struct cycles *cycles = g_new0(struct cycles, 1);
	struct pacing *pacing = &cycles->pacing;

	history_init(&cycles->module, rings.module, rings.entries);
	history_init(&cycles->preload, rings.preload, rings.entries);
	pacing->host = host;
	pacing->catalog = catalog_new(run);
	pacing->history = rings.module ? &cycles->module : &cycles->preload;
	pacing->has_samples = rings.module;
	pacing->ledger = ledger_new(host, pacing->catalog, pacing->history,
				    rings.module);
	cycles->pacers = g_hash_table_new_full(NULL, NULL, NULL,
					       (GDestroyNotify)pacer_free);
	cycles->tids = g_hash_table_new(NULL, NULL);
	cycles->waiters = roster_new(pacing->catalog);
	cycles->callers = roster_new(pacing->catalog);
	cycles->scopes = scopes_new(pacing, &cycles->preload);
	cycles->gaps.cycleless =
		g_array_new(false, false, sizeof(struct cycleless));
	return cycles;
}

void cycles_free(struct cycles *cycles)
{
	g_array_unref(cycles->gaps.cycleless);
	scopes_free(cycles->scopes);
	roster_free(cycles->callers);
	roster_free(cycles->waiters);
	g_hash_table_unref(cycles->tids);
	g_hash_table_unref(cycles->pacers);
	ledger_free(cycles->pacing.ledger);
	catalog_free(cycles->pacing.catalog);
	history_clear(&cycles->module);
	history_clear(&cycles->preload);
	g_free(cycles);
}

static void note_loopless(struct cycles *cycles,
			  const struct markpool_activity *thread,
			  uint64_t longest_ns)
{
	struct cycles_host *host = cycles->pacing.host;
	GArray *all = cycles->gaps.cycleless;
	struct cycleless fresh = {
		.name = catalog_name(cycles->pacing.catalog, thread->task.name,
				     sizeof(thread->task.name)),
		.longest_ns = longest_ns,
	};
	g_autofree char *name =
		g_strndup(thread->task.name, sizeof(thread->task.name));

	fresh.deadline_ns = host->deadline(host, name, false);
	for_each_item(struct cycleless, known, all) {
		if (known->name == fresh.name) {
			known->longest_ns =
				MAX(known->longest_ns, fresh.longest_ns);
			return;
		}
	}
	if (all->len < MAX_CYCLELESS)
		g_array_append_val(all, fresh);
	else if (fresh.deadline_ns && fresh.longest_ns > fresh.deadline_ns)
		cycles->gaps.unjudged.no_room++;
}

static void end_thread(struct cycles *cycles, struct pacer *pacer, uint64_t ns,
		       bool killed)
{
	const struct markpool_activity *who = pacer_thread(pacer);
	uint64_t longest_ns;

	/* Without the module, no sample shows that a thread runs. */
	if (!cycles->module.ring || ns == UINT64_MAX)
		pacer_run_on(pacer, ns == UINT64_MAX ? 0 : ns);
	/* A thread that polls has its scopes for cycles. */
	if (!pacer_end(pacer, ns, killed, &longest_ns) &&
	    !roster_has(cycles->callers, who->own_tid, NULL))
		note_loopless(cycles, who, longest_ns);
}

static struct pacer *pacer_of(const struct cycles *cycles, uint32_t tid)
{
	return g_hash_table_lookup(cycles->pacers, GUINT_TO_POINTER(tid));
}

static void see_activity(struct cycles *cycles, uint64_t position)
{
	const struct markpool_entry *entry =
		history_at(cycles->pacing.history, position);
	uint32_t tid = entry->activity.task.tid;
	struct pacer *pacer = pacer_of(cycles, tid);

	if (!pacer && tid && entry->flags & MARKPOOL_ENTRY_REALTIME) {
		if (g_hash_table_size(cycles->pacers) == MAX_PACERS) {
			cycles->gaps.lost++;
			return;
		}
		pacer = pacer_new(&cycles->pacing);
		g_hash_table_insert(cycles->pacers, GUINT_TO_POINTER(tid),
				    pacer);
		g_hash_table_insert(cycles->tids, thread_key(&entry->activity),
				    GUINT_TO_POINTER(tid));
	}
	if (!pacer)
		return;
	if (entry->kind == MARKPOOL_ENTRY_SLEEP) {
		pacer_sleep(pacer, position);
	} else if (entry->kind == MARKPOOL_ENTRY_SAMPLE) {
		pacer_sample(pacer, entry);
	} else {
		end_thread(cycles, pacer, entry->ns,
			   entry->flags & MARKPOOL_ENTRY_KILLED);
		g_hash_table_remove(cycles->tids,
				    thread_key(pacer_thread(pacer)));
		g_hash_table_remove(cycles->pacers, GUINT_TO_POINTER(tid));
	}
}

static void interrupt(void *tid, void *pacer, void *unused)
{
	pacer_interrupt(pacer);
}

static void pace(struct cycles *cycles, uint64_t position)
{
	const struct markpool_entry *entry =
		history_at(cycles->pacing.history, position);
	struct pacer *pacer;

	switch (entry->kind) {
	case MARKPOOL_ENTRY_SLEEP:
	case MARKPOOL_ENTRY_SAMPLE:
	case MARKPOOL_ENTRY_END:
		see_activity(cycles, position);
		break;
	case MARKPOOL_ENTRY_WAKE:
		pacer = pacer_of(cycles, entry->wake.tid);
		if (pacer)
			pacer_wake(pacer, entry);
		break;
	case MARKPOOL_ENTRY_SWITCH:
		pacer = pacer_of(cycles, entry->tasks[1].tid);
		if (pacer && entry->tasks[0].tid != entry->tasks[1].tid)
			pacer_run(pacer, entry->ns);
		break;
	case HISTORY_GAP:
		g_hash_table_foreach(cycles->pacers, interrupt, NULL);
	}
}

static void note(struct cycles *cycles, const struct markpool_entry *entry)
{
	const struct markpool_activity *who = &entry->activity;
	struct pacer *pacer;

	switch (entry->kind) {
	case RUN_ENTRY_ENTER:
		roster_add(cycles->callers, who);
		break;
	case MARKPOOL_ENTRY_SLEEP:
		if (entry->flags & MARKPOOL_ENTRY_REALTIME)
			roster_add(cycles->waiters, who);
		break;
	case RUN_ENTRY_PASS:
		pacer = pacer_of(cycles,
				 GPOINTER_TO_UINT(g_hash_table_lookup(
					 cycles->tids, thread_key(who))));
		if (pacer)
			pacer_pass(pacer, who->site, who->call, entry->ns);
	}
}

static void note_until(struct cycles *cycles, uint64_t until_ns)
{
	const struct history *preload = &cycles->preload;

	while (cycles->noted < preload->end &&
	       history_at(preload, cycles->noted)->ns <= until_ns)
		note(cycles, history_at(preload, cycles->noted++));
}

/* A scope may not wait so long that the next reading would overwrite it. */
static bool is_settled(const struct cycles *cycles, uint64_t until_ns)
{
	const struct history *preload = &cycles->preload;

	return cycles->scoped < preload->end &&
	       (history_at(preload, cycles->scoped)->ns <= until_ns ||
		preload->end - cycles->scoped >= preload->ring_entries / 2);
}

static void read_until(struct cycles *cycles, uint64_t until_ns, bool last)
{
	const struct history *paced = cycles->pacing.history;

	/* In this order, so that the preload's has all about a thread that has ended. */
	history_read(&cycles->module, last);
	history_read(&cycles->preload, last);
	while (cycles->paced < paced->end) {
		note_until(cycles, history_at(paced, cycles->paced)->ns);
		pace(cycles, cycles->paced++);
	}
	note_until(cycles, UINT64_MAX);
	while (is_settled(cycles, until_ns))
		scopes_see(cycles->scopes, cycles->scoped++);
}

bool cycles_read(struct cycles *cycles, uint64_t now)
{
	uint64_t before = cycles->module.end + cycles->preload.end;

	read_until(cycles, now - MIN(now, SETTLE_NS), false);
	return cycles->module.end + cycles->preload.end - before >
	       cycles->module.ring_entries / BUSY_SHARE;
}

uint64_t cycles_progress(const struct cycles *cycles)
{
	return ledger_progress(cycles->pacing.ledger);
}

const struct cycles_gaps *cycles_finish(struct cycles *cycles, GPtrArray *loops)
{
	uint64_t no_room;
	struct pacer *pacer;
	GHashTableIter each;

	read_until(cycles, UINT64_MAX, true);
	scopes_finish(cycles->scopes);
	g_hash_table_iter_init(&each, cycles->pacers);
	while (g_hash_table_iter_next(&each, NULL, (void **)&pacer))
		end_thread(cycles, pacer, UINT64_MAX, true);
	no_room = cycles->gaps.unjudged.no_room;
	cycles->gaps.unjudged = ledger_close(cycles->pacing.ledger, loops);
	cycles->gaps.unjudged.no_room += no_room;
	cycles->gaps.lost += cycles->module.lost + cycles->preload.lost;
	return &cycles->gaps;
}

bool cycles_overlooked(const struct cycles *cycles, uint32_t tid,
		       const char *name)
{
	return !cycles->module.ring &&
	       !roster_has(cycles->waiters, tid, name) &&
	       !roster_has(cycles->callers, tid, name);
}

const struct catalog *cycles_catalog(const struct cycles *cycles)
{
	return cycles->pacing.catalog;
}
