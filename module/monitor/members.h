/* SPDX-License-Identifier: GPL-2.0-only */
/* The tasks that a monitor follows, found from the task alone. */
#ifndef MARKPOOL_MONITOR_MEMBERS_H
#define MARKPOOL_MONITOR_MEMBERS_H

#include <linux/hash.h>
#include <linux/list.h>
#include <linux/sched.h>
#include <linux/spinlock.h>

#include "buffer.h"

/**
 * struct markpool_track - What a recorder keeps of a member
 * @fault_ns: When its latest page fault began, or 0 if that is over.
 * @period_ns: When the period begins for which it has yielded, or 0.
 * @awaited: The CPU among whose waiters it is counted, plus one; or 0. Its waker
 *	changes this too.
 * @usual_site: Where it has slept most of late.
 * @last_site: Where it last slept.
 * @votes: By how much @usual_site leads.
 * @repeats: A count of the sleeps that were at @last_site again.
 * @checked: It was real-time code that is checked, at its last event.
 * @early: It was real-time code whose check has yet to begin.
 * @had_cycles: The recorder has heard of it as such, and not yet of its end.
 * @stalled: It is counted among the recorder's stalled threads.
 */
struct markpool_track {
	u64 fault_ns;
	u64 period_ns;
	int awaited;
	u32 usual_site;
	u32 last_site;
	u8 votes;
	u8 repeats;
	bool checked;
	bool early;
	bool had_cycles;
	bool stalled;
};

/**
 * struct markpool_choice - What a selector keeps of a member
 * @name: Its name, when last seen.
 * @due_ns: When its grace ends, or 0 if it has never been selected.
 * @named: That name matches one of the rule's.
 * @realtime: It had a real-time policy, or was demoted.
 * @demoted: It has lost such a policy, and not by its own act.
 * @selected: The rule selected it, whether or not a slot was free.
 */
struct markpool_choice {
	char name[TASK_COMM_LEN];
	u64 due_ns;
	bool named;
	bool realtime;
	bool demoted;
	bool selected;
};

/**
 * struct markpool_member - One monitored task
 * @node: In the hash of all members, or in its table's list of free entries.
 * @task: The task, or NULL. No reference is needed, as its exit removes it.
 * @members: Its table.
 * @slot: The thread slot that it last used, or that its parent did.
 * @faults_seen: Its faults that raised an event. With a selector, all that have
 *	been accounted for.
 * @last_wait: See markpool_event_call().
 * @wait_node: Where in @wait_tree its present sleep is counted.
 * @wait_tree: NULL unless it is in a sleep that has been counted.
 * @wait_ns: When that began.
 * @track: For its monitor's recorder.
 * @choice: For its monitor's selector.
 * @owns_slot: @slot had the task's own id when it was last used.
 * @aborted: It has been sent SIGABRT.
 *
 * Only the task itself uses the fields from @slot on, or the switch to it.
 */
struct markpool_member {
	struct hlist_node node;
	const struct task_struct *task;
	struct markpool_members *members;
	u32 slot;
	u32 faults_seen;
	u32 last_wait;
	u32 wait_node;
	struct markpool_tree *wait_tree;
	u64 wait_ns;
	struct markpool_track track;
	struct markpool_choice choice;
	bool owns_slot;
	bool aborted;
};

/**
 * struct markpool_members - A monitor's fixed table of members
 * @buffer: The entries.
 * @lock: Guards the fields below, and each entry's @node and @task. The lock of
 *	a bucket of the hash nests inside it, and inside a run queue's. Both nest
 *	inside a task's pi_lock.
 * @free: Entries that have been used and are free again.
 * @nr_used: Entries from here on have never been used.
 * @closed: It takes no more members.
 *
 * Free it no sooner than a grace period after markpool_members_close().
 */
struct markpool_members {
	struct markpool_buffer buffer;
	raw_spinlock_t lock;
	struct hlist_head free;
	unsigned int nr_used;
	bool closed;
};

#define MARKPOOL_MEMBER_HASH_BITS 12

/* How many members there are with each hash. The locks of the hash guard it. */
extern u16 markpool_member_counts[1 << MARKPOOL_MEMBER_HASH_BITS];

/* False for nearly all tasks that are no members, and takes no lock. */
static inline bool markpool_may_be_member(const struct task_struct *task)
{
	return READ_ONCE(markpool_member_counts[hash_ptr(
		task, MARKPOOL_MEMBER_HASH_BITS)]);
}

typedef void markpool_prepare_fn(struct markpool_member *member,
				 struct task_struct *task);

void markpool_members_init_hash(void);
int markpool_members_init(struct markpool_members *members);
int markpool_members_add(struct markpool_members *members,
			 struct task_struct *task, u32 slot,
			 markpool_prepare_fn *prepare);
void markpool_members_close(struct markpool_members *members);
struct markpool_member *markpool_member_find(const struct task_struct *task);
struct markpool_members *markpool_members_of(const struct task_struct *task);
void markpool_member_remove(struct markpool_member *member);

/* The current task's entry, or NULL. Call it under RCU; interrupts may be on. */
static inline struct markpool_member *markpool_current_member(void)
{
	struct markpool_member *member;
	unsigned long flags;

	local_irq_save(flags);
	member = markpool_member_find(current);
	local_irq_restore(flags);
	return member;
}

#endif /* MARKPOOL_MONITOR_MEMBERS_H */
