// SPDX-License-Identifier: MIT
/* Judges each cycle, and keeps for each loop its figures and its worst cycles. */
#include "cycles/ledger.h"

#include "cycles/durations.h"
#include "cycles/keeper.h"
#include "cycles/parts.h"

/* After so many loops, threads with one name and one wait are counted together. */
#define LISTED_LOOPS 128
#define MAX_LOOPS 256

/* How often the medians by which a cycle is measured are worked out again. */
#define REVIEW_CYCLES 1024

/* What tells one loop from another. It has no padding. */
struct key {
	char name[16];
	uint32_t source;
	uint32_t site;
	uint32_t tid;
	uint32_t scope;
};

struct account {
	struct key key;
	struct markpool_activity who;
	struct loop *loop;
	struct keeper *keeper;
	uint64_t usual_ns; /* for how long a cycle usually computes */
	struct durations periods;
	struct durations latencies;
	struct durations lengths;
};

struct ledger {
	struct cycles_host *host;
	struct catalog *catalog;
	const struct history *history;
	bool by_module;
	GHashTable *accounts; /* by key */
	uint64_t progress;
	struct ledger_gaps gaps;
};

static guint hash_key(const void *data)
{
	const struct key *key = data;

	return key->site + key->tid * 31;
}

static gboolean is_same_key(const void *a, const void *b)
{
	return !memcmp(a, b, sizeof(struct key));
}

static void account_free(void *data)
{
	struct account *account = data;

	keeper_free(account->keeper);
	g_clear_pointer(&account->loop, loop_free);
	g_free(account);
}

struct ledger *ledger_new(struct cycles_host *host, struct catalog *catalog,
			  const struct history *history, bool by_module)
{
	struct ledger *ledger = g_new0(struct ledger, 1);

	ledger->host = host;
	ledger->catalog = catalog;
	ledger->history = history;
	ledger->by_module = by_module;
	ledger->accounts = g_hash_table_new_full(hash_key, is_same_key, NULL,
						 account_free);
	return ledger;
}

void ledger_free(struct ledger *ledger)
{
	g_hash_table_unref(ledger->accounts);
	g_free(ledger);
}

static struct account *account_new(struct ledger *ledger, const struct key *key,
				   const struct lap *lap)
{
	struct account *account = g_new0(struct account, 1);
	struct loop *loop = loop_new();

	account->key = *key;
	account->who = lap->who;
	account->loop = loop;
	account->keeper =
		keeper_new(ledger->host, ledger->catalog, ledger->history);
	loop->task = catalog_task(ledger->catalog, &lap->who.task);
	loop->task.tid = key->tid;
	loop->scope = lap->scope;
	loop->by_module = ledger->by_module;
	loop->deadline_ns =
		ledger->host->deadline(ledger->host, key->name, true);
	if (!lap->scope)
		loop->call = catalog_call(ledger->catalog, lap->who.call);
	g_hash_table_insert(ledger->accounts, &account->key, account);
	return account;
}

static struct account *find_account(struct ledger *ledger,
				    const struct lap *lap)
{
	guint count = g_hash_table_size(ledger->accounts);
	struct key key = { .source = lap->who.source,
			   .site = lap->who.site,
			   .tid = lap->who.task.tid,
			   .scope = lap->scope };
	struct account *account;
	uint64_t deadline_ns;

	memcpy(key.name, lap->who.task.name,
	       strnlen(lap->who.task.name, sizeof(key.name) - 1));
	account = g_hash_table_lookup(ledger->accounts, &key);
	if (!account && count >= LISTED_LOOPS) {
		key.tid = 0;
		account = g_hash_table_lookup(ledger->accounts, &key);
	}
	if (account || count < MAX_LOOPS)
		return account ?: account_new(ledger, &key, lap);
	deadline_ns = ledger->host->deadline(ledger->host, key.name, true);
	ledger->gaps.no_room += deadline_ns &&
				lap->end_ns - lap->start_ns > deadline_ns;
	return NULL;
}

static void count(struct account *account, const struct lap *lap)
{
	struct loop *loop = account->loop;
	uint64_t length, latency;

	durations_add(&account->lengths, lap->end_ns - lap->start_ns);
	if (!lap->scope)
		durations_add(&account->latencies, lap->run_ns - lap->start_ns);
	if (lap->previous_ns && lap->previous_ns < lap->start_ns)
		durations_add(&account->periods,
			      lap->start_ns - lap->previous_ns);
	loop->cycles++;
	if (loop->cycles & (loop->cycles - 1) && loop->cycles % REVIEW_CYCLES)
		return;
	loop->period_ns = durations_median(&account->periods);
	length = durations_median(&account->lengths);
	latency = durations_median(&account->latencies);
	/* If the usual cycle is too long, all of its time is to blame. */
	account->usual_ns = loop->deadline_ns && length > loop->deadline_ns ?
				    0 :
				    length - MIN(latency, length);
}

/* The signal that may yet excuse @lap, as it came before the deadline passed; or 0. */
static uint16_t excuse_of(const struct ledger *ledger, const struct lap *lap,
			  uint64_t deadline_ns)
{
	if (!lap->who.signal ||
	    (deadline_ns &&
	     lap->start_ns + deadline_ns <
		     ledger->host->signal_time(ledger->host, &lap->who)))
		return 0;
	return lap->who.signal;
}

/* A wait that is over already returns without a sleep, and so marks no cycle. */
static uint64_t periods_of(const struct loop *loop, const struct lap *lap)
{
	if (lap->scope || lap->marked || !loop->period_ns)
		return 1;
	return 1 + (lap->end_ns - lap->start_ns) / loop->period_ns;
}

/* One cycle stands for all: the first that no signal can excuse, or else the first. */
static void note_doubt(struct doubt *doubt, const struct account *account,
		       const struct verdict_on_lap *verdict, uint64_t ns)
{
	if (doubt->ns && (verdict->signal || !doubt->who.signal))
		return;
	*doubt = (struct doubt){ account->who, account->loop->task.name, ns };
	doubt->who.signal = verdict->signal;
}

void ledger_add(struct ledger *ledger, const struct lap *lap)
{
	struct account *account = find_account(ledger, lap);
	struct loop *loop = account ? account->loop : NULL;
	struct verdict_on_lap verdict;

	if (!loop)
		return;
	verdict = (struct verdict_on_lap){
		.overran = loop->deadline_ns &&
			   lap->end_ns - lap->start_ns > loop->deadline_ns,
		.signal = excuse_of(ledger, lap, loop->deadline_ns),
		.periods = periods_of(loop, lap),
		.usual_ns = account->usual_ns,
	};
	loop->stack = loop->stack ?: lap->stack;
	if (lap->held_up) {
		ledger->gaps.held_up += verdict.overran && !verdict.signal;
		return;
	}
	if (!verdict.overran && loop->deadline_ns &&
	    lap->end_ns - lap->start_ns + lap->unseen_ns > loop->deadline_ns)
		note_doubt(&ledger->gaps.unseen, account, &verdict,
			   lap->unseen_ns);
	if (!verdict.overran && (verdict.signal || lap->unfinished))
		return;
	if (verdict.overran && lap->parked_ns &&
	    lap->end_ns - lap->start_ns - lap->parked_ns <= loop->deadline_ns) {
		note_doubt(&ledger->gaps.parked, account, &verdict,
			   lap->parked_ns);
		return;
	}
	if (!verdict.signal) {
		count(account, lap);
		loop->merged += verdict.periods > 1;
	}
	if (!verdict.overran)
		hot_spots_add(loop->hot_spots, ledger->history, ledger->catalog,
			      lap->who.task.tid, lap->start_ns, lap->end_ns,
			      ROOM_FOR_USUAL_SAMPLES);
	if (keeper_offer(account->keeper, lap, &verdict) && verdict.overran)
		ledger->progress++;
}

uint64_t ledger_progress(const struct ledger *ledger)
{
	return ledger->progress;
}

static void close_account(struct ledger *ledger, struct account *account)
{
	struct loop *loop = account->loop;

	loop->cycles += keeper_close(account->keeper, loop->kept);
	loop->pid = ledger->host->pid(ledger->host, &account->who);
	loop->period_ns = durations_median(&account->periods);
	durations_describe(&account->latencies, &loop->latency);
	durations_describe(&account->lengths, &loop->length);
	hot_spots_rank(loop->hot_spots);
	for_each_item(const struct cycle, cycle, loop->kept) {
		loop->overruns += cycle->overruns;
		loop->length.worst_ns =
			MAX(loop->length.worst_ns, cycle->length_ns);
		loop->latency.worst_ns =
			MAX(loop->latency.worst_ns, cycle->latency_ns);
	}
}

/* One that never met its deadline is more likely to have been given the wrong one. */
static int urgency_of(const struct loop *loop)
{
	return !!loop->overruns +
	       (loop->overruns && loop->overruns < loop->cycles);
}

static int compare_urgency(const void *a, const void *b)
{
	const struct loop *left = *(const struct loop *const *)a;
	const struct loop *right = *(const struct loop *const *)b;

	return compare(urgency_of(right), urgency_of(left))		  ?:
		       compare(right->task.priority, left->task.priority) ?:
		       compare(right->cycles, left->cycles)		  ?:
		       compare(left->task.tid, right->task.tid);
}

static void excuse_doubt(const struct ledger *ledger, struct doubt *doubt)
{
	if (doubt->who.signal &&
	    ledger->host->is_shutdown(ledger->host, &doubt->who))
		doubt->ns = 0;
}

struct ledger_gaps ledger_close(struct ledger *ledger, GPtrArray *loops)
{
	struct account *account;
	GHashTableIter each;

	g_hash_table_iter_init(&each, ledger->accounts);
	while (g_hash_table_iter_next(&each, NULL, (void **)&account)) {
		close_account(ledger, account);
		if (account->loop->cycles)
			g_ptr_array_add(loops, g_steal_pointer(&account->loop));
	}
	g_ptr_array_sort(loops, compare_urgency);
	excuse_doubt(ledger, &ledger->gaps.parked);
	excuse_doubt(ledger, &ledger->gaps.unseen);
	return ledger->gaps;
}
