// SPDX-License-Identifier: MIT
/* One process of a run: its start, its seal and its end. */
#include "monitor/member.h"

#include <errno.h>
#include <inttypes.h>
#include <mark/remote.h>
#include <mark/units.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/pidfd.h>
#include <sys/resource.h>
#include <unistd.h>

#include "monitor/attached.h"
#include "monitor/threads.h"

/* A child that lives this long may be a daemon, and is worth pinning. */
#define CHILD_PIN_NS 100000000

/* A pin that comes this long after a check began has left a hole in it. */
#define SLOW_PIN_NS 250000000

/* A process that never got as far as its seal is assumed to need this much for it. */
#define USUAL_SEAL_BYTES (16 << 20)

#define STORE(place, value) __atomic_store_n(&(place), value, __ATOMIC_SEQ_CST)

struct member *member_new(struct image *image, uint32_t index, uint32_t pid)
{
	struct member *member = g_new0(struct member, 1);
	struct epoll_event event = { EPOLLIN, { .ptr = member } };
	struct monitor *monitor = image->monitor;
	uint32_t inner;

	member->image = image;
	member->index = index;
	inner = member_process(member)->pid;
	member->pid = pid ?: inner;
	member->is_command = pid && pid == monitor->command;
	member->nested = pid && pid != inner;
	member->target = -1;
	member->pidfd = pid ? pidfd_open((pid_t)pid, 0) : -1;
	member->forked = g_hash_table_size(image->members);
	member->started = member->forked;
	member->tallies = g_array_new(false, false, sizeof(struct tally));
	image->live[index] = member;
	image->nr_live++;
	g_hash_table_insert(image->members,
			    GUINT_TO_POINTER(member_slot(member)->number),
			    member);
	if (pid)
		g_hash_table_insert(monitor->members, GUINT_TO_POINTER(pid),
				    member);
	if (member->pidfd >= 0 && !monitor->is_copy)
		epoll_ctl(monitor->epoll, EPOLL_CTL_ADD, member->pidfd, &event);
	if (pid && pid != monitor->command && !monitor->is_copy)
		member->listing = board_list(monitor->board, pid);
	return member;
}

bool member_has_ended(const struct member *member)
{
	struct pollfd ended = { member->pidfd, POLLIN, 0 };

	if (member->pidfd < 0)
		return member->pid && kill((pid_t)member->pid, 0) &&
		       errno == ESRCH;
	return poll(&ended, 1, 0) > 0;
}

/* The kernel's figure counts what is pinned now, and some of that is ours. */
static void note_memlock(struct member *member, uint64_t needed)
{
	struct monitor *monitor = member->image->monitor;
	uint64_t ours = 0;

	for_each_value(const struct member, other, monitor->members)
		ours += member_process(other)->pinned_bytes +
			(other == member ? 0 : other->held.pinned_bytes);
	member->memlock_bytes = needed > ours ? needed - ours : needed;
	monitor->memlock_short = true;
}

static int pin(struct member *member)
{
	struct monitor *monitor = member->image->monitor;
	uint64_t needed = 0;
	int error = 0;

	member->pin_tried = true;
	if (monitor->plan->module && member->target < 0) {
		member->target = mark_remote_open((pid_t)member->pid);
		error = MIN(member->target, 0);
	}
	error = error ?:
			mark_remote_pin((pid_t)member->pid, member->target,
					monitor->options->no_pin, &member->held,
					&needed);
	monitor->pin_end_ns = run_now_ns();
	member->memlock_bytes = member->held.pinned_bytes;
	if (error == -EDQUOT)
		note_memlock(member, needed);
	if (error && (error == -ESRCH || member_slot(member)->exiting ||
		      member_has_ended(member)))
		return -ESRCH;
	if (error)
		monitor_refuse(member, "%s", mark_last_error());
	return error;
}

/* Faults pass as warm-up until their thread's memory is pinned. */
static void note_slow_pin(struct member *member, uint64_t now)
{
	const struct monitor *monitor = member->image->monitor;
	const struct run_process *process = member_process(member);
	uint64_t start = threads_last_start(member, now);
	/* Processes are pinned one at a time, and each must wait its turn. */
	uint64_t turn =
		MAX(MAX(start, process->started_ns), monitor->pin_end_ns);

	if (monitor->plan->pin && start > member_slot(member)->pinned_ns &&
	    MIN(now, process->exit_ns ?: now) > turn + SLOW_PIN_NS)
		member->pinned_late = true;
}

static bool needs_pin(struct member *member, uint64_t now)
{
	const struct markpool_process_slot *slot = member_slot(member);
	uint64_t start = threads_last_start(member, now);

	if (!member->image->monitor->plan->pin || slot->exiting || !start)
		return false;
	/* A child starts with copies of its parent's pages, which nothing holds. */
	return start > slot->pinned_ns ||
	       (member->forked && !member->pin_tried &&
		now - member_process(member)->started_ns >= CHILD_PIN_NS);
}

void member_poll(struct member *member, unsigned int tasks)
{
	uint64_t now = run_now_ns();

	if (member->leaving_ns || member->pidfd < 0)
		return;
	if (member->image->selection) {
		attached_poll(member, tasks & THREADS_NAMES);
		return;
	}
	note_slow_pin(member, now);
	/* After a failure the run is refused, and there is no use in trying again. */
	if (needs_pin(member, now)) {
		int error = pin(member);

		if (error != -ESRCH)
			STORE(member_slot(member)->pinned_ns,
			      error ? MARKPOOL_NEVER : now);
	}
	threads_poll(member, tasks);
}

static void begin_check(struct member *member)
{
	struct markpool_process_slot *slot = member_slot(member);
	uint64_t now = run_now_ns();

	if (member->image->monitor->plan->pin)
		STORE(slot->pinned_ns, now);
	if (slot->sealed_ns > now) {
		threads_forget_calls(member);
		STORE(slot->sealed_ns, now);
	}
	member_poll(member, 0);
}

int member_seal(struct member *member)
{
	int error = 0;

	if (member_slot(member)->sealed_ns <= run_now_ns())
		return 0;
	if (member->image->monitor->plan->pin)
		error = pin(member);
	if (!error)
		begin_check(member);
	return error;
}

void member_sealed_itself(struct member *member,
			  const struct run_message *message)
{
	member->own_seal = true;
	member->pin_tried = true;
	member->relaxed |= message->sealed.relaxed;
	member->held = message->sealed.held;
	member->held.unheld[sizeof(member->held.unheld) - 1] = '\0';
	/* The process's own count of pinned bytes has these already. */
	member->held.pinned_bytes = 0;
	begin_check(member);
}

/* The faults and waits in the profile are dropped, as our monitor has them too. */
static void take_profile(struct member *member)
{
	const struct monitor *monitor = member->image->monitor;
	uint64_t id = member->process.sysfs_id;
	g_autoptr(GError) error = NULL;

	if (!id)
		return;
	if ((monitor->plan->hz || sysfs_has_profile(id)) &&
	    !sysfs_take_profile(id, &member->profile, &error) &&
	    monitor->plan->hz)
		monitor_refuse(member, "no profile: %s", error->message);
	member->profile.parts[MARKPOOL_PART_FAULTS].size = 0;
	member->profile.parts[MARKPOOL_PART_BLOCKS].size = 0;
	if (!monitor->is_copy)
		sysfs_discard_profile(id);
}

void member_finish(struct member *member)
{
	struct image *image = member->image;
	struct monitor *monitor = image->monitor;
	void *key = GUINT_TO_POINTER(member->pid);
	uint64_t now = member->leaving_ns ?: run_now_ns();

	member->replaced |= member->leaving_ns > 0;
	note_slow_pin(member, now);
	if (image->selection)
		attached_finish(member);
	threads_finish(member, now);
	member->slot = *member_slot(member);
	member->process = *member_process(member);
	member->process.name[sizeof(member->process.name) - 1] = '\0';
	monitor->call_times.longest =
		MAX(monitor->call_times.longest, member->process.longest_call);
	take_profile(member);
	monitor->pool_failed |= member->process.making_pool &&
				!monitor->is_copy;
	member->killed = !member->process.exit_ns && !member->replaced &&
			 !monitor->is_copy && member_has_ended(member);
	member->ended_ns = now;
	/* Only the preload says when a process exits, and attach has none. */
	member->alive_ns = member->killed || image->selection ?
				   monitor->caught_up_ns :
				   now;
	monitor->last_end_ns =
		MAX(monitor->last_end_ns, member->process.exit_ns ?: now);
	member_process(member)->state = PROCESS_FREE;
	image->live[member->index] = NULL;
	image->nr_live--;
	if (g_hash_table_lookup(monitor->members, key) == member)
		g_hash_table_remove(monitor->members, key);
	/* A snapshot's copy of the pidfd would keep it in the epoll set. */
	if (member->pidfd >= 0 && !monitor->is_copy)
		epoll_ctl(monitor->epoll, EPOLL_CTL_DEL, member->pidfd, NULL);
	if (member->listing && !monitor->is_copy)
		unlink(member->listing);
	g_clear_pointer(&member->listing, g_free);
	if (member->pin_tried && !monitor->is_copy)
		mark_remote_unlock((pid_t)member->pid);
	close(member->pidfd);
	close(member->target);
}

static uint64_t memlock_need(const struct member *member)
{
	const struct run_plan *plan = member->image->monitor->plan;
	size_t heap = 0;

	if (!member->process.making_pool)
		return member->process.pinned_bytes + member->memlock_bytes;
	if (*plan->heap)
		mark_parse_size(plan->heap, &heap);
	return heap + (plan->when == WHEN_CALLED ? 0 : USUAL_SEAL_BYTES);
}

/* Processes that failed ended early, so assume that all would have run at once. */
void member_suggest_memlock(struct monitor *monitor)
{
	uint64_t needed = 0;
	struct rlimit limit;
	guint count = 0;

	for_each_pointer(const struct image, image, monitor->images) {
		for_each_value(const struct member, member, image->members) {
			needed += memlock_need(member);
			count += memlock_need(member) > 0;
		}
	}
	getrlimit(RLIMIT_MEMLOCK, &limit);
	if (count < 2 || !monitor->plan->module || needed <= limit.rlim_cur ||
	    !(monitor->memlock_short || monitor->pool_failed))
		return;
	needed = ((needed + needed / 16) >> 20) + count;
	run_note(monitor->run, NOTE_REFUSAL,
		 "its %u processes together need \"ulimit -l %" PRIu64
		 "\", or LimitMEMLOCK=%" PRIu64 "M",
		 count, needed << 10, needed);
}
