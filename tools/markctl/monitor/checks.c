// SPDX-License-Identifier: MIT
/* Which threads of an attached process the module has checked, and for how long. */
#include "monitor/checks.h"

#define LOAD(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)

/* Threads that carry no id are counted together, so that memory stays flat. */
static void add(struct member *member, const struct markpool_check *check,
		enum run_kind kind, uint64_t ns)
{
	struct tally fresh = { .thread = check->thread,
			       .kind = kind,
			       .amount = (int64_t)ns };

	memcpy(fresh.name, check->name, sizeof(fresh.name) - 1);
	for_each_item(struct tally, known, member->tallies) {
		if (!memcmp(known, &fresh, offsetof(struct tally, amount))) {
			known->amount += fresh.amount;
			known->repeats++;
			return;
		}
	}
	g_array_append_val(member->tallies, fresh);
}

/* A thread that is checked in the end was not cut short by an earlier pause. */
static void forget_cut_short(struct member *member, uint32_t tid)
{
	for (guint at = member->tallies->len; tid && at--;) {
		const struct tally *tally =
			&g_array_index(member->tallies, struct tally, at);

		if (tally->kind == RUN_CUT_SHORT &&
		    MARKPOOL_THREAD_TID(tally->thread) == tid)
			g_array_remove_index(member->tallies, at);
	}
}

static void take(struct member *member, struct markpool_check *check,
		 const struct markpool_thread_slot *slot)
{
	struct monitor *monitor = member->image->monitor;
	struct run_process *process = member_process(member);
	bool ended = check->flags & MARKPOOL_CHECK_ENDED;
	uint64_t start = MAX(markpool_check_start(member_slot(member), slot),
			     check->start_ns);
	/* Our clock is coarse, and may be behind the module's. */
	uint64_t end = ended ? check->end_ns :
			       MAX(process->exit_ns, check->start_ns);

	check->name[sizeof(check->name) - 1] = '\0';
	if (!slot->listed)
		check->thread &= ~(uint64_t)UINT32_MAX;
	if (start > end) {
		if (monitor->plan->when != WHEN_REALTIME)
			return;
		if (!ended)
			run_note(monitor->run, NOTE_UNCHECKED,
				 "thread \"%s\", which was still in its grace",
				 check->name);
		else if (slot->warm_up & monitor->plan->forbidden)
			add(member, check, RUN_CUT_SHORT, 1);
		return;
	}
	forget_cut_short(member, MARKPOOL_THREAD_TID(check->thread));
	add(member, check, RUN_CHECKED, end - start);
	if (slot->listed && check->flags & MARKPOOL_CHECK_FINISHED)
		add(member, check, RUN_FINISHED, 1);
	process->patterns |=
		run_name_matches(monitor->plan->threads, check->name);
	member->any_ran |= check->flags & MARKPOOL_CHECK_RAN;
	/* It may be hanging in a wait that began before we came. */
	if (!(check->flags & MARKPOOL_CHECK_RAN) && slot->realtime)
		run_note(monitor->run, NOTE_UNCHECKED,
			 "thread \"%s\", which never woke", check->name);
}

static void collect(struct member *member, bool all)
{
	struct image *image = member->image;
	const struct markpool_check *checks =
		(const struct markpool_check *)((const char *)image->findings +
						image->findings->checks_offset);

	for (uint32_t index = 0; index < MARKPOOL_THREAD_SLOTS; index++) {
		struct markpool_thread_slot *slot =
			&image->record->slots.threads[index];
		uint64_t start_ns = LOAD(checks[index].start_ns);
		uint32_t flags = LOAD(checks[index].flags);
		struct markpool_check check;

		if (start_ns == image->checks_taken[index] ||
		    !(all || flags & MARKPOOL_CHECK_ENDED))
			continue;
		check = checks[index];
		check.flags = flags;
		take(member, &check, slot);
		image->checks_taken[index] = start_ns;
		if (flags & MARKPOOL_CHECK_ENDED)
			__atomic_store_n(&slot->tid, 0, __ATOMIC_RELEASE);
	}
}

void checks_collect(struct member *member)
{
	collect(member, false);
}

void checks_finish(struct member *member)
{
	collect(member, true);
	for_each_item(const struct tally, tally, member->tallies)
		if (tally->kind == RUN_CHECKED && !member->any_ran)
			monitor_doubt(
				member->image->monitor,
				"no checked thread of %.15s (%u) ran while markctl was attached",
				member_process(member)->name, member->pid);
}
