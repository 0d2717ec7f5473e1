// SPDX-License-Identifier: MIT
/* Checks a process that was running already, with the module and no preload. */
#include "monitor/attached.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "monitor/image.h"
#include "monitor/libraries.h"
#include "monitor/member.h"
#include "monitor/threads.h"
#include "source/profile.h"
#include "text.h"

/* How often we look for new code. Until we find it, stacks are cut short there. */
#define POLL_NS 10000000

/* What a profile may grow by between our asking for its length and reading it. */
#define PROFILE_SLACK_BYTES (64 << 10)

#define LOAD(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)

G_STATIC_ASSERT(RUN_SIGNAL_TIMES == MARKPOOL_SIGNALS_PER_REPRIEVE);

static void write_rule(struct markpool_selection_rule *rule,
		       const struct run_plan *plan)
{
	rule->nr_listed = RUN_LISTED_THREADS;
	rule->shutdown_ns = plan->shutdown_ns;
	if (plan->when == WHEN_REALTIME) {
		rule->flags = MARKPOOL_SELECT_REALTIME;
		rule->grace_ns = plan->when_ns;
	}
	g_strlcpy(rule->names, plan->threads, sizeof(rule->names));
	/* The kernel's globs negate a set with "[!", and do not know "[^". */
	for (char *at = rule->names; (at = strpbrk(at, "[\\")) && at[1];
	     at += 2)
		if (*at == '[' && at[1] == '^')
			at[1] = '!';
	g_strdelimit(rule->names, "\n", '\0');
}

static const char *explain(int error)
{
	switch (error) {
	case EBUSY:
		return "another markctl is checking it already";
	case EPERM:
		return "it has changed its user, or is not dumpable";
	case ESRCH:
		return "it has ended, or runs another program";
	case ENOSPC:
		return "it has too many threads, or this user's quota of kernel memory is used up";
	case EOPNOTSUPP:
	case ENOTTY:
		return "the loaded module is older than markctl, or the kernel lacks tracepoints";
	default:
		return g_strerror(error);
	}
}

/* Returns the cause of a failure, or NULL. */
static const char *start(struct member *member)
{
	struct image *image = member->image;
	const struct markpool_profile_start profile = {
		.size = sizeof(profile),
		.hz = image->monitor->plan->hz,
	};
	int error;

	image->selection = mmap(NULL, sizeof(*image->selection),
				PROT_READ | PROT_WRITE,
				MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (image->selection == MAP_FAILED)
		return g_strerror(errno);
	write_rule(&image->selection->rule, image->monitor->plan);
	image->checks_taken = g_new0(uint64_t, MARKPOOL_THREAD_SLOTS);
	image->libraries = libraries_new(member);
	libraries_refresh(image->libraries);
	error = image_start_monitor(member);
	if (!error && !image->objects->len)
		return "none of its code is a 64-bit ELF file that can be read";
	if (!error && profile.hz &&
	    ioctl(member->target, MARKPOOL_IOC_PROFILE_START, &profile))
		error = errno;
	return error ? explain(error) : NULL;
}

/* Nothing is checked until every thread is followed. */
static struct member *admit(struct image *image, uint32_t pid)
{
	const struct run_heritage heritage = threads_describe(pid);
	struct run_record *record = image->record;

	run_process_claim(record, image->monitor->plan, &heritage,
			  (int32_t)pid);
	record->slots.processes[0].sealed_ns = MARKPOOL_NEVER;
	record->processes[0].state = PROCESS_LIVE;
	return member_new(image, 0, pid);
}

void attached_begin(struct monitor *monitor, uint32_t pid, int pidfd,
		    int target)
{
	struct image *image = image_new(monitor, pid, &(struct run_message){});
	const struct run_plan *plan = monitor->plan;
	struct member *member;
	const char *cause;

	if (!image) {
		run_note(monitor->run, NOTE_REFUSAL,
			 "cannot make a record in %s: %s",
			 monitor->board->directory, g_strerror(errno));
		return;
	}
	member = admit(image, pid);
	member->target = target;
	/* If it has ended, the member's pidfd may be of a new process. */
	cause = member_has_ended(&(struct member){ .pidfd = pidfd }) ?
			explain(ESRCH) :
			start(member);
	close(pidfd);
	if (cause) {
		run_note(monitor->run, NOTE_REFUSAL,
			 "cannot attach to %.15s (%u): %s",
			 member_process(member)->name, pid, cause);
		member_finish(member);
		return;
	}
	monitor->start_ns = run_now_ns();
	monitor->due_ns = monitor->start_ns + POLL_NS;
	member_process(member)->started_ns = monitor->start_ns;
	__atomic_store_n(&member_slot(member)->sealed_ns,
			 monitor->start_ns +
				 (plan->when == WHEN_TIME ? plan->when_ns : 0),
			 __ATOMIC_SEQ_CST);
}

/* Of several signals since we last looked, only the last one's time is known. */
void attached_read_signals(const struct member *member)
{
	const struct markpool_process_slot *slot = member_slot(member);
	uint64_t length = member->image->monitor->plan->shutdown_ns;
	uint64_t end = LOAD(slot->reprieve_ns);
	uint32_t last = MARKPOOL_PEEK(slot->signals);

	if (end)
		member_process(member)->signals[last % RUN_SIGNAL_TIMES] =
			(struct run_signal){ end - length, RUN_EVERYONE };
}

/* Threads that carry no id are counted together, so that memory stays flat. */
static void tally(struct member *member, const struct markpool_check *check,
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
		const struct tally *known =
			&g_array_index(member->tallies, struct tally, at);

		if (known->kind == RUN_CUT_SHORT &&
		    MARKPOOL_THREAD_TID(known->thread) == tid)
			g_array_remove_index(member->tallies, at);
	}
}

static void take_check(struct member *member, struct markpool_check *check,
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
			tally(member, check, RUN_CUT_SHORT, 1);
		return;
	}
	forget_cut_short(member, MARKPOOL_THREAD_TID(check->thread));
	tally(member, check, RUN_CHECKED, end - start);
	if (slot->listed && check->flags & MARKPOOL_CHECK_FINISHED)
		tally(member, check, RUN_FINISHED, 1);
	process->patterns |=
		run_name_matches(monitor->plan->threads, check->name);
	member->any_ran |= check->flags & MARKPOOL_CHECK_RAN;
	/* It may be hanging in a wait that began before we came. */
	if (!(check->flags & MARKPOOL_CHECK_RAN) && slot->realtime)
		run_note(monitor->run, NOTE_UNCHECKED,
			 "thread \"%s\", which never woke", check->name);
}

/* Tallies the checks that have ended, or @all of them, and frees ended ones' slots. */
static void collect_checks(struct member *member, bool all)
{
	struct image *image = member->image;
	const struct markpool_check *checks =
		(const void *)image->findings + image->findings->checks_offset;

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
		take_check(member, &check, slot);
		image->checks_taken[index] = start_ns;
		if (flags & MARKPOOL_CHECK_ENDED)
			__atomic_store_n(&slot->tid, 0, __ATOMIC_RELEASE);
	}
}

void attached_poll(struct member *member, bool sweep)
{
	struct image *image = member->image;

	if (MARKPOOL_PEEK(image->findings->revoked_ns)) {
		member_finish(member);
		return;
	}
	libraries_refresh(image->libraries);
	if (sweep)
		collect_checks(member, false);
	image->monitor->due_ns = run_now_ns() + POLL_NS;
}

static void take_profile(struct member *member)
{
	struct markpool_profile_read request = { .size = sizeof(request) };
	GString *file = g_string_new(NULL);
	g_autoptr(GError) error = NULL;
	struct markpool_profile_header header;

	do {
		g_string_set_size(file,
				  request.out_bytes + PROFILE_SLACK_BYTES);
		request.buffer = (uintptr_t)file->str;
		request.bytes = file->len;
		if (ioctl(member->target, MARKPOOL_IOC_PROFILE_READ,
			  &request)) {
			monitor_refuse(member, "no profile: %s",
				       g_strerror(errno));
			g_string_free(file, true);
			return;
		}
	} while (request.out_bytes > request.bytes);
	/* The parts point into the file, so it is kept. */
	if (!profile_split(file, &header, member->profile.parts, &error)) {
		monitor_refuse(member, "no profile: %s", error->message);
		return;
	}
	member->profile.hz = header.hz;
	member->profile.cpu_ns = header.cpu_ns;
}

static void note_ending(const struct member *member)
{
	const struct markpool_findings *findings = member->image->findings;
	const struct run_process *process = member_process(member);
	struct monitor *monitor = member->image->monitor;
	g_autofree char *who =
		g_strdup_printf("%.15s (%u)", process->name, member->pid);
	const struct short_text after = text_time(
		process->exit_ns - MIN(process->started_ns, process->exit_ns));

	if (findings->revoked_ns)
		monitor_doubt(
			monitor,
			"%s changed its user or stopped being dumpable after %s, so this user could check it no further",
			who, after.text);
	else if (findings->nr_execs)
		monitor_doubt(
			monitor,
			"%s ran %.251s after %s, which was not checked: attach again",
			who, findings->execs[0].path, after.text);
	else if (member_has_ended(member))
		run_note(monitor->run, NOTE_REMARK, "%s ended after %s", who,
			 after.text);
	if (findings->nr_children)
		run_note(monitor->run, NOTE_UNCHECKED,
			 "%s process%s that %s started",
			 text_count(findings->nr_children).text,
			 findings->nr_children > 1 ? "es" : "", who);
}

void attached_finish(struct member *member)
{
	const struct markpool_findings *findings = member->image->findings;
	struct monitor *monitor = member->image->monitor;

	if (!findings)
		return;
	member_process(member)->exit_ns =
		findings->revoked_ns ?: MAX(run_now_ns(), monitor->start_ns);
	/* From here on nothing is a finding, and no cycle ends. */
	__atomic_store_n(&member_slot(member)->exiting, 1, __ATOMIC_SEQ_CST);
	member->outlived_check = !monitor->is_copy && !member_has_ended(member);
	attached_read_signals(member);
	collect_checks(member, true);
	for_each_item(const struct tally, known, member->tallies)
		if (known->kind == RUN_CHECKED && !member->any_ran)
			monitor_doubt(
				monitor,
				"no checked thread of %.15s (%u) ran while markctl was attached",
				member_process(member)->name, member->pid);
	if (monitor->plan->hz)
		take_profile(member);
	note_ending(member);
}
