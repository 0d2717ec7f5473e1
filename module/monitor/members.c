// SPDX-License-Identifier: GPL-2.0-only
/*
 * The tasks that a monitor follows. Every context switch on the machine asks
 * whether its task is one, so all monitors share one hash.
 */
#include <linux/rcupdate.h>

#include "../limits.h"
#include "members.h"

#define HASH_BITS 10

/* Entries are reused at once, so a walk needs the lock and not just RCU. */
static struct bucket {
	raw_spinlock_t lock;
	struct hlist_head head;
} buckets[1 << HASH_BITS];

/* A bucket's hash is the top bits of a count's, so one lock guards each count. */
u16 markpool_member_counts[1 << MARKPOOL_MEMBER_HASH_BITS];

static void count_member(const struct task_struct *task, int change)
{
	u16 *count = &markpool_member_counts[hash_ptr(
		task, MARKPOOL_MEMBER_HASH_BITS)];

	WRITE_ONCE(*count, *count + change);
}

void __init markpool_members_init_hash(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(buckets); i++)
		raw_spin_lock_init(&buckets[i].lock);
}

static struct bucket *bucket_of(const struct task_struct *task)
{
	return &buckets[hash_ptr(task, HASH_BITS)];
}

static struct markpool_member *bucket_find(struct bucket *bucket,
					   const struct task_struct *task)
{
	struct markpool_member *member;

	lockdep_assert_held(&bucket->lock);
	hlist_for_each_entry(member, &bucket->head, node)
		if (member->task == task)
			return member;
	return NULL;
}

/*
 * Prepares a table that is all zeroes. Close it and destroy its buffer even
 * after a failure. Returns 0, -ENOSPC or -ENOMEM.
 */
int markpool_members_init(struct markpool_members *members)
{
	raw_spin_lock_init(&members->lock);
	return markpool_buffer_alloc(&members->buffer,
				     MARKPOOL_MEMBERS_MAX *
					     sizeof(struct markpool_member));
}

static struct markpool_member *take_entry(struct markpool_members *members)
{
	struct markpool_member *entries = members->buffer.base;
	struct hlist_node *node = members->free.first;

	lockdep_assert_held(&members->lock);
	if (node) {
		hlist_del(node);
		return hlist_entry(node, struct markpool_member, node);
	}
	if (members->nr_used == MARKPOOL_MEMBERS_MAX)
		return NULL;
	return &entries[members->nr_used++];
}

static int add_locked(struct markpool_members *members, struct bucket *bucket,
		      struct task_struct *task, u32 slot,
		      markpool_prepare_fn *prepare)
{
	struct markpool_member *member;

	/* An exiting task sets the flag before it looks in this bucket. */
	if (members->closed || (READ_ONCE(task->flags) & PF_EXITING))
		return -ESRCH;
	if (bucket_find(bucket, task))
		return -EBUSY;
	member = take_entry(members);
	if (!member)
		return -ENOSPC;
	*member = (struct markpool_member){
		.task = task,
		.members = members,
		.slot = slot,
	};
	if (prepare)
		prepare(member, task);
	hlist_add_head(&member->node, &bucket->head);
	count_member(task, 1);
	return 0;
}

/**
 * markpool_members_add() - Make a task a member
 * @members: The table.
 * @task: The task.
 * @slot: The thread slot to assume for it at first.
 * @prepare: NULL, or what to call under the locks, before the entry can be found.
 *
 * Context: Any but an NMI.
 * Return: 0; -ENOSPC if the table is full; -EBUSY if the task is a member of any
 * table; or -ESRCH if it is exiting, or the table is closed.
 */
int markpool_members_add(struct markpool_members *members,
			 struct task_struct *task, u32 slot,
			 markpool_prepare_fn *prepare)
{
	struct bucket *bucket = bucket_of(task);
	unsigned long flags;
	int err;

	raw_spin_lock_irqsave(&members->lock, flags);
	raw_spin_lock(&bucket->lock);
	err = add_locked(members, bucket, task, slot, prepare);
	raw_spin_unlock(&bucket->lock);
	raw_spin_unlock_irqrestore(&members->lock, flags);
	return err;
}

/**
 * markpool_member_find() - Find a task's entry
 * @task: The current task, or one that is being woken, moved or switched to.
 *
 * Context: Interrupts off. The entry stays valid for that RCU read-side section.
 * Return: The entry, or NULL if the task is no member.
 */
struct markpool_member *markpool_member_find(const struct task_struct *task)
{
	struct bucket *bucket = bucket_of(task);
	struct markpool_member *member;

	lockdep_assert_irqs_disabled();
	raw_spin_lock(&bucket->lock);
	member = bucket_find(bucket, task);
	raw_spin_unlock(&bucket->lock);
	return member;
}

/**
 * markpool_members_of() - Find the table that a task is in
 * @task: Any task. It may exit meanwhile, and its entry be cleared for another.
 *
 * Context: An RCU read-side section, for which the table stays valid.
 * Return: The table, or NULL if the task is no member.
 */
struct markpool_members *markpool_members_of(const struct task_struct *task)
{
	struct bucket *bucket = bucket_of(task);
	const struct markpool_member *member;
	struct markpool_members *members;
	unsigned long flags;

	raw_spin_lock_irqsave(&bucket->lock, flags);
	member = bucket_find(bucket, task);
	members = member ? member->members : NULL;
	raw_spin_unlock_irqrestore(&bucket->lock, flags);
	return members;
}

/*
 * Ends a membership, unless it has ended. @member is the current task's entry,
 * or any entry of a closed table.
 */
void markpool_member_remove(struct markpool_member *member)
{
	struct markpool_members *members = member->members;
	unsigned long flags;

	raw_spin_lock_irqsave(&members->lock, flags);
	if (member->task) {
		struct bucket *bucket = bucket_of(member->task);

		raw_spin_lock(&bucket->lock);
		hlist_del(&member->node);
		count_member(member->task, -1);
		raw_spin_unlock(&bucket->lock);
		member->task = NULL;
		hlist_add_head(&member->node, &members->free);
	}
	raw_spin_unlock_irqrestore(&members->lock, flags);
}

/* Removes all the members, and refuses new ones from now on. It sleeps. */
void markpool_members_close(struct markpool_members *members)
{
	struct markpool_member *entries = members->buffer.base;

	raw_spin_lock_irq(&members->lock);
	members->closed = true;
	raw_spin_unlock_irq(&members->lock);
	for (unsigned int i = 0; i < members->nr_used; i++) {
		markpool_member_remove(&entries[i]);
		cond_resched();
	}
}
