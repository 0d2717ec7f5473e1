// SPDX-License-Identifier: GPL-2.0-only
/* What every sensor first finds out about the monitored thread that it runs in. */
#include <linux/ktime.h>

#include "../profile/record.h"
#include "sensing.h"

static bool is_own_slot(const struct markpool_sensing *sensing, u32 index)
{
	const struct markpool_slots *slots = sensing->monitor->slots.base;

	return READ_ONCE(slots->threads[index].tid) == sensing->tid;
}

/*
 * Returns the current thread's slot. Its local and its view cannot be read
 * while they are swapped out or being migrated. The slot that it last used then
 * keeps its events from being lost.
 */
static u32 find_slot(struct markpool_sensing *sensing)
{
	const struct markpool_monitor_state *monitor = sensing->monitor;
	bool has_view = markpool_view_read(&sensing->view, monitor->view);
	u32 cached = sensing->member->slot;
	struct markpool_local local;

	if (markpool_local_read(&local, monitor->local_offset)) {
		sensing->bypass = local.bypass;
		if (local.slot)
			return local.slot;
	} else if (is_own_slot(sensing, cached)) {
		return cached;
	}
	return has_view ? sensing->view.shared_slot : cached;
}

/*
 * Whether the owner of a monitor that has a selector could debug the current
 * thread. If not, the findings say since when.
 */
bool markpool_sensing_has_access(const struct markpool_member *member)
{
	const struct markpool_monitor_state *monitor =
		markpool_monitor_of(member);
	const struct markpool_profile *profile = monitor->selector.profile;
	struct markpool_findings *findings = monitor->findings.base;

	/* An exec that fails late leaves the thread in another address space. */
	if (current->mm != profile->mm)
		return false;
	if (markpool_access_holds(profile->access, current, profile->mm))
		return true;
	if (!READ_ONCE(findings->revoked_ns))
		WRITE_ONCE(findings->revoked_ns, ktime_get_ns());
	return false;
}

/*
 * Fills in @sensing for an event of @kind by the current thread, whose entry is
 * @member. Returns whether the slot that it found is the thread's own.
 */
bool markpool_sensing_begin(struct markpool_sensing *sensing,
			    struct markpool_member *member,
			    enum markpool_event_kind kind)
{
	struct markpool_monitor_state *monitor = markpool_monitor_of(member);
	bool owned;
	u32 slot;

	lockdep_assert_irqs_disabled();
	sensing->monitor = monitor;
	sensing->member = member;
	sensing->now = ktime_get_ns();
	sensing->tid = task_pid_vnr(current);
	sensing->bypass = false;
	sensing->depth = 0;

	if (markpool_has_selector(member))
		slot = markpool_selector_review(member, sensing->now);
	else
		slot = find_slot(sensing) % MARKPOOL_THREAD_SLOTS;
	owned = is_own_slot(sensing, slot);
	member->slot = slot;
	member->owns_slot = owned;
	sensing->event = markpool_event_begin(monitor->slots.base, slot, kind,
					      sensing->now);
	return owned;
}

/**
 * markpool_sensing_unwind() - Take the stack, and whether that allows the event
 * @sensing: The event. If it has a stack already, that stays.
 * @max: The most frames to take.
 * @in_kernel: Whether to end the stack at a %MARKPOOL_KIND_KERNEL.
 */
void markpool_sensing_unwind(struct markpool_sensing *sensing, unsigned int max,
			     bool in_kernel)
{
	const struct markpool_selector *selector = &sensing->monitor->selector;
	u64 *frames = markpool_record_frames(), *user = frames + in_kernel;
	enum markpool_event_kind kind = sensing->event.kind;
	unsigned int depth;

	if (sensing->depth)
		return;
	frames[0] = MARKPOOL_FRAME(MARKPOOL_KIND_KERNEL, 0);
	if (selector->profile) {
		depth = markpool_record_unwind(selector->profile->map, user,
					       max - in_kernel);
		sensing->event.allowed |=
			markpool_selector_allows(selector, user, depth, kind);
	} else {
		depth = markpool_view_unwind(&sensing->view,
					     &sensing->monitor->hints, user,
					     max - in_kernel);
		sensing->event.allowed |=
			sensing->view.nr_ranges &&
			markpool_view_allows(&sensing->view, user, depth, kind);
	}
	sensing->frames = frames;
	sensing->depth = depth + in_kernel;
}
