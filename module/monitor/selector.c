// SPDX-License-Identifier: GPL-2.0-only
/*
 * Gives slots to the threads of a process that knows nothing of its monitor.
 *
 * The owner would learn of a new thread, name or policy too late. So it gives us
 * its rule, and we apply that before each of a thread's events.
 */
#include <linux/glob.h>
#include <linux/ktime.h>
#include <linux/pid_namespace.h>
#include <common/allow.h>

#include "../cover.h"
#include "../profile/profile.h"
#include "../profile/threads.h"
#include "monitor.h"

static_assert(sizeof(struct markpool_check) == 48);
static_assert(sizeof(struct markpool_selection_rule) == 1056);

#define FIRST_SLOT (MARKPOOL_UNCHECKED_SLOT + 1)
#define NR_SLOTS (MARKPOOL_THREAD_SLOTS - FIRST_SLOT)

/**
 * markpool_selector_init() - Take the owner's rule, and keep its ranges in reach
 * @monitor: A monitor that has its slots.
 * @address: Of the &struct markpool_selection.
 *
 * Return: 0, or a negative errno as struct markpool_monitor describes.
 */
int markpool_selector_init(struct markpool_monitor_state *monitor, u64 address)
{
	struct markpool_selector *selector = &monitor->selector;
	struct markpool_selection_rule *rule = &selector->rule;
	struct markpool_slots *slots = monitor->slots.base;
	int err = markpool_buffer_pin(&selector->shared, address,
				      sizeof(struct markpool_selection));

	if (err)
		return err;
	memcpy(rule, selector->shared.base, sizeof(*rule));
	if (rule->flags & ~MARKPOOL_SELECT_REALTIME ||
	    (rule->names[0] && !IS_ENABLED(CONFIG_GLOB)))
		return -EOPNOTSUPP;
	if (memchr_inv(rule->names + sizeof(rule->names) - 2, 0, 2) ||
	    rule->grace_ns > KTIME_MAX || rule->shutdown_ns > KTIME_MAX)
		return -EINVAL;
	slots->threads[MARKPOOL_UNCHECKED_SLOT] =
		(struct markpool_thread_slot){ .due_ns = MARKPOOL_NEVER };
	return 0;
}

static bool is_named(const struct markpool_selection_rule *rule,
		     const char *name)
{
	for (const char *pattern = rule->names;
	     IS_ENABLED(CONFIG_GLOB) && *pattern;
	     pattern += strlen(pattern) + 1)
		if (glob_match(pattern, name))
			return true;
	return false;
}

/* Gives @member a slot of its own, if there is one. */
static void begin_check(struct markpool_member *member,
			struct task_struct *task, u64 due, u64 now)
{
	struct markpool_monitor_state *monitor = markpool_monitor_of(member);
	struct markpool_findings *findings = monitor->findings.base;
	struct markpool_selector *selector = &monitor->selector;
	u32 number = atomic_fetch_inc(&selector->nr_checks);
	struct markpool_slots *slots = monitor->slots.base;
	u32 tid = task_pid_nr_ns(task, task_active_pid_ns(task));

	for (u32 i = 0; tid && i < NR_SLOTS; i++) {
		u32 index = FIRST_SLOT + (number + i) % NR_SLOTS;
		struct markpool_thread_slot *slot = &slots->threads[index];
		struct markpool_check *check = &selector->checks[index];

		if (READ_ONCE(slot->tid) || cmpxchg(&slot->tid, 0, tid))
			continue;
		slot->due_ns = due;
		slot->listed = number < selector->rule.nr_listed;
		slot->warm_up = 0;
		member->slot = index;
		WRITE_ONCE(check->flags, 0);
		/* Whoever sees the new start must not see the old end. */
		smp_store_release(&check->start_ns, now);
		return;
	}
	if (tid)
		__atomic_fetch_add(&findings->untracked, 1, __ATOMIC_RELAXED);
}

/*
 * Ends the current thread's check, if it has one. @flags is
 * MARKPOOL_CHECK_FINISHED or 0.
 */
void markpool_selector_end(struct markpool_member *member, u32 flags)
{
	struct markpool_check *check =
		&markpool_monitor_of(member)->selector.checks[member->slot];

	if (member->slot == MARKPOOL_UNCHECKED_SLOT)
		return;
	member->slot = MARKPOOL_UNCHECKED_SLOT;
	check->end_ns = ktime_get_ns();
	/* The owner may now read the check, and free its slot. */
	smp_store_release(&check->flags,
			  check->flags | flags | MARKPOOL_CHECK_ENDED);
}

/* Brings @choice up to date, and returns whether the rule selects the thread. */
static bool choose(const struct markpool_selection_rule *rule,
		   struct markpool_choice *choice,
		   const struct task_struct *task)
{
	const size_t length = sizeof(choice->name) - 1;
	bool has_policy = markpool_has_realtime_policy(task);

	/* This takes no lock: a rename can only give one event a mixed name. */
	if (!choice->name[0] || memcmp(choice->name, task->comm, length)) {
		memcpy(choice->name, task->comm, length);
		choice->named = is_named(rule, choice->name);
	}
	choice->demoted &= !has_policy;
	choice->realtime = has_policy || choice->demoted;
	return (choice->named || !rule->names[0]) &&
	       (choice->realtime || !(rule->flags & MARKPOOL_SELECT_REALTIME));
}

/*
 * Begins or ends @task's check, as the rule now says. The grace runs from when
 * it was first selected, so it does not restart with each brief spell of
 * priority.
 */
static void review(struct markpool_member *member, struct task_struct *task,
		   u64 now, u64 grace_ns)
{
	struct markpool_monitor_state *monitor = markpool_monitor_of(member);
	struct markpool_selector *selector = &monitor->selector;
	struct markpool_slots *slots = monitor->slots.base;
	struct markpool_choice *choice = &member->choice;
	bool selected = choose(&selector->rule, choice, task);
	struct markpool_check *check;

	if (selected && !choice->selected) {
		choice->due_ns = choice->due_ns ?: now + grace_ns;
		begin_check(member, task, choice->due_ns, now);
	} else if (!selected) {
		markpool_selector_end(member, 0);
	}
	choice->selected = selected;
	if (member->slot == MARKPOOL_UNCHECKED_SLOT)
		return;
	WRITE_ONCE(slots->threads[member->slot].realtime,
		   choice->realtime || choice->named);
	check = &selector->checks[member->slot];
	check->thread = MARKPOOL_THREAD(slots->threads[member->slot].tid,
					task->policy, task->rt_priority);
	memcpy(check->name, choice->name, sizeof(check->name));
}

/*
 * Applies the rule to the current thread, whose entry is @member, and returns
 * its slot. Interrupts must be off.
 */
u32 markpool_selector_review(struct markpool_member *member, u64 now)
{
	struct markpool_selector *selector =
		&markpool_monitor_of(member)->selector;

	review(member, current, now, selector->rule.grace_ns);
	if (member->slot != MARKPOOL_UNCHECKED_SLOT)
		WRITE_ONCE(selector->checks[member->slot].flags,
			   MARKPOOL_CHECK_RAN);
	return member->slot;
}

struct adoption {
	struct markpool_cover cover;
	struct markpool_members *members;
};

/* The kernel's workers for io_uring run none of the program's code. */
static bool is_stranger(struct markpool_cover *cover,
			struct task_struct *thread)
{
	return !(thread->flags & PF_IO_WORKER) &&
	       markpool_members_of(thread) !=
		       container_of(cover, struct adoption, cover)->members;
}

/*
 * A thread that exists when the monitor starts gets no grace. It is reviewed at
 * once, as it may never have an event.
 */
static void prepare_adopted(struct markpool_member *member,
			    struct task_struct *thread)
{
	member->faults_seen = markpool_thread_faults(thread);
	review(member, thread, ktime_get_ns(), 0);
}

static int adopt(struct markpool_cover *cover, struct task_struct *thread)
{
	int err = markpool_members_add(
		container_of(cover, struct adoption, cover)->members, thread,
		MARKPOOL_UNCHECKED_SLOT, prepare_adopted);

	/* The probe in its creator may have added it just now. */
	rcu_read_lock();
	if (err == -EBUSY &&
	    (!is_stranger(cover, thread) || thread->flags & PF_EXITING))
		err = 0;
	rcu_read_unlock();
	return err;
}

/**
 * markpool_selector_adopt() - Make a member of each thread of the target
 * @monitor: A monitor that is otherwise ready, and follows fork.
 *
 * Context: Sleeps.
 * Return: 0, or a negative errno as struct markpool_monitor describes.
 */
int markpool_selector_adopt(struct markpool_monitor_state *monitor)
{
	const struct markpool_profile *profile = monitor->selector.profile;
	struct adoption adoption = {
		.cover = { profile->pid, profile->mm, profile->access,
			   is_stranger, adopt },
		.members = &monitor->members,
	};

	return markpool_cover_threads(&adoption.cover);
}

static inline int markpool_range_read(const struct markpool_view *view,
				      u32 index, struct markpool_range *range)
{
	const struct markpool_range *ranges =
		(const struct markpool_range *)(uintptr_t)view->ranges;

	/* The owner may be writing them, and can mislead only itself. */
	*range = data_race(ranges[index]);
	return 1;
}

/* Whether a stack passes through a range that allows events of @kind. */
bool markpool_selector_allows(const struct markpool_selector *selector,
			      const u64 *frames, unsigned int depth,
			      enum markpool_event_kind kind)
{
	const struct markpool_selection *shared = selector->shared.base;
	/* The owner stores the count after the ranges. */
	u64 count = smp_load_acquire(&shared->nr_ranges);
	const struct markpool_view view = {
		.ranges = (uintptr_t)shared->ranges,
		.nr_ranges = min_t(u64, count, MARKPOOL_RANGES),
	};

	return markpool_stack_allows(&view, frames, depth, kind);
}
