// SPDX-License-Identifier: MIT
/*
 * Judges the run from time to time: for --follow, and to keep the -o file current.
 *
 * That happens as soon as there may be a new finding. Otherwise it is seldom, to
 * bring the counts up to date, and to catch what novelty.c cannot foresee.
 */
#include "live/checkpoint.h"

#include "monitor/novelty.h"
#include "monitor/processes.h"
#include "page_batch.h"
#include "saved/saved.h"

#define NS_PER_S 1000000000ULL

/* A run that is over sooner than this is saved just once. */
#define FIRST_NS (NS_PER_S / 10)

#define LOOK_NS (NS_PER_S / 20)

/* Routine checkpoints are at least this far apart, and use 1/400 of a CPU at most. */
#define REFRESH_NS (10 * NS_PER_S)
#define REFRESH_SHARE 400

/* After a burst of BURST_NS of CPU time, all checkpoints use 1/5 of a CPU at most. */
#define SHARE 5
#define BURST_NS (6 * NS_PER_S)

static bool save(const struct monitor *monitor, const struct follow *follow,
		 const GString *file)
{
	g_autoptr(GError) error = NULL;

	if (output_write(monitor->options->output, file, &error))
		return true;
	follow_warn(follow, "output", error->message);
	return false;
}

/* The file is saved first, so it has each finding by the time that is printed. */
static G_NORETURN void judge(struct monitor *monitor,
			     const struct follow *follow, bool saves)
{
	GString *file = NULL;
	bool done;

	monitor_finish_copy(monitor, false);
	if (saves)
		file = saved_encode(monitor->run);
	/* To stop half way would leave a temporary file, or print a line twice. */
	snapshot_commit();
	done = !file || save(monitor, follow, file);
	done &= follow_findings(follow, monitor->run, false);
	page_batch_exit(!done);
}

/* Accounts for the checkpoint that has just ended, or that could not start. */
static void account(struct checkpoint *checkpoint, uint64_t now)
{
	const struct snapshot *last = &checkpoint->snapshot;
	uint64_t pause_ns = MAX(REFRESH_NS, last->cpu_ns * REFRESH_SHARE);

	checkpoint->paid_ns =
		MAX(checkpoint->paid_ns, now) + last->cpu_ns * SHARE;
	checkpoint->failures = last->failed ? checkpoint->failures + 1 : 0;
	/* After a failure, try again soon, and then less and less often. */
	if (last->failed)
		pause_ns = MIN(pause_ns,
			       FIRST_NS << MIN(checkpoint->failures, 20));
	checkpoint->refresh_ns = now + pause_ns;
}

void checkpoint_tend(struct checkpoint *checkpoint, struct monitor *monitor,
		     const struct follow *follow)
{
	uint64_t now = run_now_ns();

	if (!checkpoint->look_ns)
		checkpoint->look_ns = now + FIRST_NS;
	if (now < checkpoint->look_ns ||
	    !(checkpoint->saves || monitor->options->follow))
		return;
	checkpoint->look_ns = now + LOOK_NS;
	if (checkpoint->snapshot.pid) {
		if (snapshot_is_busy(&checkpoint->snapshot))
			return;
		account(checkpoint, now);
	}
	if (checkpoint->paid_ns > now + BURST_NS * SHARE ||
	    (!novelty_take(monitor) && now < checkpoint->refresh_ns))
		return;
	if (snapshot_fork(&checkpoint->snapshot, monitor))
		judge(monitor, follow, checkpoint->saves);
	if (!checkpoint->snapshot.pid)
		account(checkpoint, now);
}
