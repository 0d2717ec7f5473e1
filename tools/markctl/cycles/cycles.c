// SPDX-License-Identifier: MIT
/* The flight recorder's reader: hands each entry to whoever it is about. */
#include "cycles/cycles.h"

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
	GHashTable *pacers; /* by thread */
	GHashTable *names; /* of all the threads that have had one */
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
	pacing->ledger = ledger_new(host, pacing->catalog, pacing->history,
				    rings.module);
	cycles->pacers = g_hash_table_new_full(NULL, NULL, NULL,
					       (GDestroyNotify)pacer_free);
	cycles->names = g_hash_table_new(NULL, NULL);
	cycles->scopes = scopes_new(pacing, &cycles->preload);
	cycles->gaps.cycleless =
		g_array_new(false, false, sizeof(struct cycleless));
	return cycles;
}

void cycles_free(struct cycles *cycles)
{
	g_array_unref(cycles->gaps.cycleless);
	scopes_free(cycles->scopes);
	g_hash_table_unref(cycles->names);
	g_hash_table_unref(cycles->pacers);
	ledger_free(cycles->pacing.ledger);
	catalog_free(cycles->pacing.catalog);
	history_clear(&cycles->module);
	history_clear(&cycles->preload);
	g_free(cycles);
}

static void note_loopless(struct cycles *cycles, const struct loopless *thread)
{
	struct cycles_host *host = cycles->pacing.host;
	GArray *all = cycles->gaps.cycleless;
	struct cycleless fresh = {
		.name = catalog_name(cycles->pacing.catalog, thread->task.name,
				     sizeof(thread->task.name)),
		.longest_ns = thread->longest_ns,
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
	struct loopless thread;

	if (!cycles->module.ring)
		pacer_run_on(pacer, ns == UINT64_MAX ? 0 : ns);
	if (!pacer_end(pacer, ns, killed, &thread))
		note_loopless(cycles, &thread);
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
	}
	if (!pacer)
		return;
	if (!cycles->module.ring)
		g_hash_table_add(cycles->names,
				 (char *)catalog_name(
					 cycles->pacing.catalog,
					 entry->activity.task.name,
					 sizeof(entry->activity.task.name)));
	if (entry->kind == MARKPOOL_ENTRY_SLEEP) {
		pacer_sleep(pacer, position);
	} else if (entry->kind == MARKPOOL_ENTRY_SAMPLE) {
		pacer_sample(pacer, entry);
	} else {
		end_thread(cycles, pacer, entry->ns,
			   entry->flags & MARKPOOL_ENTRY_KILLED);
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
			pacer_run(pacer, entry);
		break;
	case HISTORY_GAP:
		g_hash_table_foreach(cycles->pacers, interrupt, NULL);
	}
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
	/* In this order, so that the module's has all about a scope that has ended. */
	history_read(&cycles->preload, last);
	history_read(&cycles->module, last);
	while (cycles->paced < cycles->pacing.history->end)
		pace(cycles, cycles->paced++);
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
	GArray *cycleless = cycles->gaps.cycleless;
	uint64_t no_room;
	struct pacer *pacer;
	GHashTableIter each;

	read_until(cycles, UINT64_MAX, true);
	scopes_finish(cycles->scopes);
	g_hash_table_iter_init(&each, cycles->pacers);
	while (g_hash_table_iter_next(&each, NULL, (void **)&pacer))
		end_thread(cycles, pacer, UINT64_MAX, true);
	/* A thread that polls has its scopes for cycles. */
	for (guint at = cycleless->len; at--;)
		if (scopes_know(cycles->scopes,
				g_array_index(cycleless, struct cycleless, at)
					.name))
			g_array_remove_index(cycleless, at);
	no_room = cycles->gaps.unjudged.no_room;
	cycles->gaps.unjudged = ledger_close(cycles->pacing.ledger, loops);
	cycles->gaps.unjudged.no_room += no_room;
	cycles->gaps.lost += cycles->module.lost + cycles->preload.lost;
	return &cycles->gaps;
}

bool cycles_overlooked(const struct cycles *cycles, const char *name)
{
	return !cycles->module.ring &&
	       !g_hash_table_contains(cycles->names, name) &&
	       !scopes_know(cycles->scopes, name);
}

const struct catalog *cycles_catalog(const struct cycles *cycles)
{
	return cycles->pacing.catalog;
}
