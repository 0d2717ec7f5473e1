// SPDX-License-Identifier: MIT
/* Finds the locks that real-time code shares with a thread of lower priority. */
#include "run/sharing.h"

#include <stdatomic.h>
#include <sys/param.h>

#include "run/threads.h"

#define PROBES 8

#define for_each_holder(at, lock)                     \
	for (struct run_holder *at = (lock)->holders; \
	     at < (lock)->holders + RUN_LOCK_HOLDERS; at++)

_Static_assert(sizeof(struct run_lock) == 128, "a stamp is masked to an entry");

/* A thread's part in a lock, in one word. 0 is nobody's. */
union taker {
	struct {
		uint64_t node : 16; /* or 0 if there was no room */
		uint64_t slot : 12;
		uint64_t priority : 7;
		uint64_t epoch : 23; /* of its process, when it took the lock */
	};
	uint64_t word;
};

_Static_assert(MARKPOOL_THREAD_SLOTS <= 1 << 12 && RUN_LOCKER_NODES <= 1 << 16,
	       "a taker has room for them");

static bool any_stamped;

void sharing_in_child(void)
{
	event_touch(sensor.locks,
		    (any_stamped ? RUN_LOCKS : 1) * sizeof(*sensor.locks));
}

static uint32_t own_number(void)
{
	return sensor.record->slots.processes[sensor.index].number;
}

static struct run_lock *probe(uintptr_t key, int attempt)
{
	uint32_t hash = markpool_tree_hash(own_number(), key) + attempt;

	return &sensor.locks[1 + hash % (RUN_LOCKS - 1)];
}

static bool is_entry_of(const struct run_lock *lock, uintptr_t key)
{
	return MARKPOOL_PEEK(lock->key) == key &&
	       MARKPOOL_PEEK(lock->number) == own_number();
}

static struct run_lock *look_up(uintptr_t key)
{
	for (int attempt = 0; attempt < PROBES; attempt++) {
		struct run_lock *lock = probe(key, attempt);

		if (is_entry_of(lock, key))
			return lock;
	}
	return NULL;
}

static void unsettle(struct run_lock *lock)
{
	for (int roles = 0; roles <= (ROLE_HOLDS | ROLE_WAITS); roles++)
		__atomic_store_n(&lock->quiet[roles], 0, __ATOMIC_SEQ_CST);
}

static void clear(struct run_lock *lock)
{
	for_each_holder(at, lock)
		*at = (struct run_holder){ 0 };
	lock->lost_epoch = 0;
	lock->waiter = 0;
	unsettle(lock);
}

void sharing_forget(uintptr_t key)
{
	BYPASS;
	struct run_lock *lock = look_up(key);

	if (lock)
		clear(lock);
}

/* Whether the thread is still there, and as it was when it took the lock. */
static bool is_current(union taker taker)
{
	const struct run_thread *thread = &sensor.record->threads[taker.slot];

	return taker.word && thread->owner && thread->rank & ROLE_WAITS &&
	       thread->ranked <= taker.epoch;
}

static uint64_t last_held_ns(struct run_lock *lock)
{
	uint64_t last = 0;

	for_each_holder(at, lock)
		last = MAX(last, at->held_ns);
	return last;
}

/* Takes an entry that is free, or else one that no real-time code waits for. */
static struct run_lock *claim(uintptr_t key)
{
	struct run_lock *victim = NULL;

	for (int attempt = 0; attempt < PROBES; attempt++) {
		struct run_lock *lock = probe(key, attempt);
		union taker waiter = { .word = lock->waiter };
		uint64_t found = 0;

		if (!MARKPOOL_PEEK(lock->key)) {
			/* Of two threads that race for one lock, both end here. */
			if (__atomic_compare_exchange_n(&lock->key, &found, key,
							false, __ATOMIC_SEQ_CST,
							__ATOMIC_SEQ_CST) ||
			    found == key) {
				lock->number = own_number();
				return lock;
			}
		}
		/* Another thread may have taken it since our look_up(). */
		if (is_entry_of(lock, key))
			return lock;
		if (!is_current(waiter) &&
		    (!victim || last_held_ns(lock) < last_held_ns(victim)))
			victim = lock;
	}
	if (!victim) {
		sensor.process->locks_missed = true;
		return NULL;
	}
	sensor.process->locks_forgotten |= victim->number == own_number();
	clear(victim);
	victim->number = own_number();
	__atomic_store_n(&victim->key, key, __ATOMIC_SEQ_CST);
	return victim;
}

bool sharing_begin(struct taking *taking)
{
	if (!sharing_is_on() || self.local.bypass || self.in_allocator ||
	    !threads_know_self())
		return false;
	taking->roles = self.thread->rank & (ROLE_HOLDS | ROLE_WAITS);
	return taking->roles;
}

void sharing_locate(struct taking *taking)
{
	struct markpool_event event =
		markpool_event_of(&sensor.record->slots, self.local.slot);

	if (taking->node)
		return;
	event.kind = RUN_LOCKER;
	event.phase = MARKPOOL_PHASE_LATE;
	taking->node = event_locate(&event, taking->from);
}

static union taker own_taker(struct taking *taking, uint32_t rank)
{
	union taker own = { .word = 0 };

	sharing_locate(taking);
	own.node = taking->node == MARKPOOL_NO_NODE ? 0 : taking->node;
	own.slot = self.local.slot;
	own.priority = RUN_RANK_PRIORITY(rank);
	own.epoch = rank / RUN_RANK_EPOCH;
	return own;
}

/* What a thread did before the real-time code began cannot have held it up. */
static bool can_hold_up(union taker holder, uint64_t held_ns,
			union taker waiter)
{
	struct markpool_event event =
		markpool_event_of(&sensor.record->slots, waiter.slot);

	return holder.word && holder.priority < waiter.priority &&
	       holder.slot != waiter.slot &&
	       holder.epoch >= sensor.record->threads[waiter.slot].ranked &&
	       held_ns >= markpool_check_start(event.process, event.thread);
}

/* The holder of lowest priority that can hold up @waiter, or nobody. */
static union taker find_holder(struct run_lock *lock, union taker waiter)
{
	union taker found = { .word = 0 };

	for_each_holder(at, lock) {
		union taker holder = { .word = at->taker };

		if (can_hold_up(holder, at->held_ns, waiter) &&
		    (!found.word || holder.priority < found.priority))
			found = holder;
	}
	return found;
}

static struct event_place report(struct markpool_event *event, const char *name,
				 union taker waiter, union taker holder)
{
	struct markpool_tree *lockers =
		run_tree(sensor.record, RUN_TREE_LOCKERS);
	struct event_place place = event_add_call(
		event, event_locate_as(event, lockers, waiter.node), name);

	if (holder.node) {
		lockers->nodes[holder.node % RUN_LOCKER_NODES].count = 1;
		markpool_tree_note(place.tree, place.node, MARKPOOL_NOTE_OTHER,
				   holder.node);
	}
	return place;
}

/* The real-time code came first, so its one remembered call is the finding. */
static void report_earlier(struct run_lock *lock, union taker holder,
			   uint64_t now)
{
	union taker waiter = { .word = lock->waiter };
	struct markpool_event event;

	if (!is_current(waiter) || !can_hold_up(holder, now, waiter))
		return;
	event = markpool_event_begin(&sensor.record->slots, waiter.slot,
				     RUN_LOCK, now);
	/* It may be in a scope just now, but was not then. */
	event.context = MARKPOOL_CONTEXT_REALTIME;
	event.allowed = false;
	if (markpool_event_may_fail(&event) &&
	    atomic_compare_exchange_strong(&lock->waiter, &waiter.word, 0))
		report(&event, lock->waiter_name, waiter, holder);
}

/* Whether a holder since @since would hold up every waiter that @own would. */
static bool is_covered(struct run_lock *lock, union taker own, uint64_t since)
{
	for_each_holder(at, lock) {
		union taker holder = { .word = at->taker };

		if (holder.word && holder.priority <= own.priority &&
		    holder.epoch >= own.epoch && at->held_ns >= since)
			return true;
	}
	return false;
}

static bool outdates(union taker own, union taker holder)
{
	return own.priority <= holder.priority && own.epoch >= holder.epoch;
}

/* Puts @own in place of a holder that it outdates, or else in the oldest place. */
static bool add_holder(struct run_lock *lock, union taker own, uint64_t now)
{
	struct run_holder *place = NULL;
	union taker old = { .word = 0 };
	uint64_t held_ns;

	for_each_holder(at, lock) {
		union taker holder = { .word = at->taker };
		bool outdated = holder.word && outdates(own, holder);

		if (!place || outdated || holder.epoch < old.epoch) {
			place = at;
			old = holder;
		}
		if (outdated)
			break;
	}
	if (old.word && !outdates(own, old))
		lock->lost_epoch = MAX(lock->lost_epoch, (uint32_t)old.epoch);
	if (!atomic_compare_exchange_strong(&place->taker, &old.word, own.word))
		return false;
	/* A thread that was put off its CPU here must not undo a later one's time. */
	held_ns = place->held_ns;
	while (held_ns < now &&
	       !atomic_compare_exchange_weak(&place->held_ns, &held_ns, now))
		;
	/* Holders of equal priority stay, or two that raced would remove each other. */
	for_each_holder(at, lock) {
		old.word = at->taker;
		if (own.priority < old.priority && outdates(own, old))
			atomic_compare_exchange_strong(&at->taker, &old.word,
						       0);
	}
	unsettle(lock);
	return true;
}

/* Returns whether the caller's later calls have nothing to add. */
static bool hold(struct run_lock *lock, union taker own, uint64_t now)
{
	uint64_t last_start = sensor.process->last_start_ns;

	while (!is_covered(lock, own, MIN(now, last_start)) &&
	       !add_holder(lock, own, now))
		;
	report_earlier(lock, own, now);
	return now >= last_start;
}

/* The same for real-time code. Sets @place if the call is a finding. */
static bool await(struct run_lock *lock, const struct taking *taking,
		  union taker own, struct event_place *place, uint64_t now)
{
	struct markpool_event event = markpool_event_begin(
		&sensor.record->slots, own.slot, RUN_LOCK, now);
	union taker waiter = { .word = lock->waiter }, holder;
	bool remembered;

	if (!markpool_event_may_fail(&event))
		return false;
	event.context = MARKPOOL_CONTEXT_REALTIME;
	event_allow_as(&event, run_tree(sensor.record, RUN_TREE_LOCKERS),
		       own.node);
	remembered = !event.allowed && !find_holder(lock, own).word;
	if (remembered &&
	    (!is_current(waiter) || waiter.priority < own.priority)) {
		lock->waiter_name = taking->name;
		lock->waiter = own.word;
		unsettle(lock);
	}
	/* Each side stores before it loads, so one of them sees the other. */
	holder = find_holder(lock, own);
	if (!holder.word) {
		if (remembered && lock->lost_epoch >= self.thread->ranked)
			sensor.process->holders_missed = true;
		return remembered;
	}
	if (remembered)
		lock->waiter = 0;
	*place = report(&event, taking->name, own, holder);
	return false;
}

static struct run_lock *entry_for(uintptr_t key, uintptr_t *stamp)
{
	struct run_lock *lock = look_up(key) ?: claim(key);
	uintptr_t mark;

	if (!lock || !stamp)
		return lock;
	if (!any_stamped)
		any_stamped = true;
	mark = ((char *)lock - (char *)sensor.locks) | 1;
	if (MARKPOOL_PEEK(*stamp) != mark &&
	    !__atomic_exchange_n(stamp, mark, __ATOMIC_SEQ_CST))
		clear(lock);
	return lock;
}

struct event_place sharing_take(struct taking *taking, uintptr_t *stamp)
{
	const struct markpool_process_slot *process =
		&sensor.record->slots.processes[sensor.index];
	uint32_t roles = taking->roles;
	uint32_t rank = (self.thread->rank & ~(ROLE_HOLDS | ROLE_WAITS)) +
			*sensor.lock_epoch + roles;
	struct event_place place = EVENT_NOWHERE;
	struct run_lock *lock;
	union taker own;
	bool quiet = true;
	uint64_t now;
	BYPASS;

	if (!roles || process->sealed_ns == MARKPOOL_NEVER || process->exiting)
		return place;
	lock = entry_for(taking->key, stamp);
	if (!lock || MARKPOOL_PEEK(lock->quiet[roles]) == rank)
		return place;
	now = run_now_ns();
	if (now < process->sealed_ns)
		return place;
	own = own_taker(taking, rank);
	if (roles & ROLE_HOLDS)
		quiet = hold(lock, own, now);
	if (roles & ROLE_WAITS)
		quiet &= await(lock, taking, own, &place, now);
	if (!quiet)
		return place;
	__atomic_store_n(&lock->quiet[roles], rank, __ATOMIC_SEQ_CST);
	/* A holder of lower priority may have come since we looked. */
	if (roles & ROLE_WAITS && find_holder(lock, own).word)
		unsettle(lock);
	return place;
}
