// SPDX-License-Identifier: MIT
/* Makes a cycle of each call of a scope. */
#include "cycles/scopes.h"

/* Threads that have ended are forgotten once there are this many. */
#define MAX_CALLERS (2 * MARKPOOL_THREAD_SLOTS)

/* A thread may call many scopes in turn, each with a period of its own. */
#define SITES_REMEMBERED 16

struct caller {
	struct lap call;
	bool is_inside;
	struct {
		uint32_t site;
		uint64_t start_ns;
	} latest[SITES_REMEMBERED];
};

struct scopes {
	const struct pacing *pacing;
	const struct history *entries;
	GHashTable *callers; /* by thread_key() */
};

struct scopes *scopes_new(const struct pacing *pacing,
			  const struct history *entries)
{
	struct scopes *scopes = g_new0(struct scopes, 1);

	scopes->pacing = pacing;
	scopes->entries = entries;
	scopes->callers = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	return scopes;
}

void scopes_free(struct scopes *scopes)
{
	g_hash_table_unref(scopes->callers);
	g_free(scopes);
}

/* The module may know the thread by another id. */
static uint32_t outer_id(const struct history *history, const struct lap *call)
{
	const struct markpool_entry *entry;

	for_each_entry(entry, at, history, call->start_ns, call->end_ns)
		if ((entry->kind == MARKPOOL_ENTRY_SLEEP ||
		     entry->kind == MARKPOOL_ENTRY_SAMPLE) &&
		    thread_key(&entry->activity) == thread_key(&call->who))
			return entry->activity.task.tid;
	return call->who.own_tid;
}

static void leave(struct scopes *scopes, struct caller *caller, uint64_t ns)
{
	struct lap *call = &caller->call;

	caller->is_inside = false;
	call->end_ns = ns;
	call->who.task.tid = outer_id(scopes->pacing->history, call);
	ledger_add(scopes->pacing->ledger, call);
}

static gboolean is_outside(void *key, void *caller, void *unused)
{
	return !((const struct caller *)caller)->is_inside;
}

static struct caller *meet(struct scopes *scopes,
			   const struct markpool_activity *who)
{
	struct caller *caller =
		g_hash_table_lookup(scopes->callers, thread_key(who));

	if (caller)
		return caller;
	if (g_hash_table_size(scopes->callers) == MAX_CALLERS &&
	    !g_hash_table_foreach_remove(scopes->callers, is_outside, NULL))
		g_hash_table_remove_all(scopes->callers);
	caller = g_new0(struct caller, 1);
	g_hash_table_insert(scopes->callers, thread_key(who), caller);
	return caller;
}

static void enter(struct scopes *scopes, uint64_t position)
{
	const struct markpool_entry *entry =
		history_at(scopes->entries, position);
	const struct markpool_activity *who = &entry->activity;
	struct caller *caller = meet(scopes, who);
	typeof(caller->latest[0]) *latest =
		&caller->latest[who->site % SITES_REMEMBERED];

	caller->is_inside = true;
	caller->call = (struct lap){
		.who = *who,
		.stack = catalog_site(scopes->pacing->catalog, scopes->entries,
				      position),
		.start_ns = entry->ns,
		.run_ns = entry->ns,
		.previous_ns = latest->site == who->site ? latest->start_ns : 0,
		.scope = true,
	};
	latest->site = who->site;
	latest->start_ns = entry->ns;
}

void scopes_see(struct scopes *scopes, uint64_t position)
{
	const struct markpool_entry *entry =
		history_at(scopes->entries, position);
	struct caller *caller;

	if (entry->kind == HISTORY_GAP)
		g_hash_table_remove_all(scopes->callers);
	if (entry->kind == RUN_ENTRY_ENTER)
		enter(scopes, position);
	if (entry->kind != RUN_ENTRY_LEAVE)
		return;
	caller = g_hash_table_lookup(scopes->callers,
				     thread_key(&entry->activity));
	if (!caller || !caller->is_inside)
		return;
	caller->call.who.signal = entry->activity.signal;
	leave(scopes, caller, entry->ns);
}

void scopes_finish(struct scopes *scopes)
{
	const struct cycles_host *host = scopes->pacing->host;
	struct caller *caller;
	GHashTableIter each;

	g_hash_table_iter_init(&each, scopes->callers);
	while (g_hash_table_iter_next(&each, NULL, (void **)&caller)) {
		struct lap *call = &caller->call;
		uint64_t told_ns;

		if (!caller->is_inside || call->who.signal)
			continue;
		told_ns = host->signal_time(host, &call->who);
		if (told_ns <= call->start_ns)
			told_ns = host->exit_time(host, &call->who);
		call->unfinished = true;
		if (told_ns > call->start_ns)
			leave(scopes, caller, told_ns);
	}
}
