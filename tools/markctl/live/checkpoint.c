// SPDX-License-Identifier: MIT
/* Keeps the -o file current, so that it outlives a markctl that is killed. */
#include "live/checkpoint.h"

#include <sys/stat.h>

#include "monitor/processes.h"
#include "saved/saved.h"

/* A run that is over sooner than this is saved just once. */
#define FIRST_NS 100000000

/* With no new site, only the counts go stale. */
#define REFRESH_NS 10000000000

/* Saving takes at most this part of a CPU. */
#define SHARE 3

static G_NORETURN void save(struct monitor *monitor)
{
	g_autoptr(GString) file = NULL;

	monitor_finish_copy(monitor, false);
	file = saved_encode(monitor->run);
	/* To stop half way through the writing would leave a temporary file. */
	snapshot_commit();
	snapshot_exit(!output_write(monitor->options->output, file, NULL));
}

/* A device or a pipe cannot be written twice. */
static bool is_replaceable(const char *path)
{
	struct stat status;

	return path && !g_str_has_prefix(path, "/dev/") &&
	       (stat(path, &status) || S_ISREG(status.st_mode));
}

void checkpoint_tend(struct checkpoint *checkpoint, struct monitor *monitor)
{
	uint64_t now = run_now_ns(), progress;

	if (!checkpoint->started_ns) {
		checkpoint->started_ns = now;
		checkpoint->rest_ns = now + FIRST_NS;
	}
	if (checkpoint->snapshot.pid) {
		if (snapshot_is_busy(&checkpoint->snapshot))
			return;
		checkpoint->rest_ns =
			now + (now - checkpoint->started_ns) * (SHARE - 1);
	}
	if (now < checkpoint->rest_ns)
		return;
	checkpoint->rest_ns = now + FIRST_NS;
	progress = monitor_progress(monitor);
	if ((progress == checkpoint->progress &&
	     now - checkpoint->started_ns < REFRESH_NS) ||
	    !is_replaceable(monitor->options->output))
		return;
	checkpoint->progress = progress;
	checkpoint->started_ns = now;
	if (snapshot_fork(&checkpoint->snapshot))
		save(monitor);
}
