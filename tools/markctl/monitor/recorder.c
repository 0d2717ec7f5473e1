// SPDX-License-Identifier: MIT
/* A run's flight recorder: its rings, and what their reader asks about the run. */
#include "monitor/recorder.h"

#include <errno.h>
#include <mark/device.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "cli.h"
#include "monitor/coverage.h"
#include "page_batch.h"
#include "source/frames.h"
#include "symbols/frame.h"

/* With no deadline a loss fails nothing, and a small ring is quicker to make. */
#define SMALL_RING_ENTRIES (RUN_RING_ENTRIES / 8)

static const struct monitor *monitor_of(const struct cycles_host *host)
{
	return ((const struct recorder *)host)->monitor;
}

static const struct member *member_of(const struct cycles_host *host,
				      const struct markpool_activity *who)
{
	const struct image *image =
		monitor_image(monitor_of(host), who->source);

	return image ? g_hash_table_lookup(image->members,
					   GUINT_TO_POINTER(who->process)) :
		       NULL;
}

static enum kinship compare_stacks(const struct cycles_host *host,
				   const struct raw_stack *a,
				   const struct raw_stack *b)
{
	const struct monitor *monitor = monitor_of(host);
	struct run *run = run_new();
	struct symbols *symbols = symbols_new(run, monitor->objects);
	enum kinship kin = KIN_NONE;
	uint32_t left, right;

	page_batch_limit();
	left = frames_name(symbols, monitor_image(monitor, a->source),
			   a->frames, a->depth);
	right = frames_name(symbols, monitor_image(monitor, b->source),
			    b->frames, b->depth);
	page_batch_unlimit();
	if (stack_same_lines(run, left, right))
		kin = KIN_SAME_PATH;
	else if (stack_same_place(run, left, right))
		kin = KIN_SAME_WAIT;
	symbols_free(symbols);
	run_free(run);
	return kin;
}

static bool is_marked(const struct cycles_host *host,
		      const struct raw_stack *stack)
{
	return frames_in_period_wait(monitor_image(monitor_of(host),
						   stack->source),
				     stack->frames, stack->depth);
}

static bool leads_back(const struct cycles_host *host,
		       const struct raw_stack *from,
		       const struct raw_stack *wait)
{
	return from && wait && from->source == wait->source &&
	       frames_lead_to(monitor_image(monitor_of(host), wait->source),
			      from->frames, from->depth, wait->frames,
			      wait->depth);
}

static uint64_t signal_time(const struct cycles_host *host,
			    const struct markpool_activity *who)
{
	const struct member *member = member_of(host, who);
	const struct run_process *process;
	uint32_t signal = who->signal;

	if (!member)
		return 0;
	process = member->ended_ns ? &member->process : member_process(member);
	/* A cycle that was under way when we left is timed up to then. */
	if (!signal && member->outlived_check)
		return process->exit_ns;
	if (!signal)
		signal = member->ended_ns ? member->slot.signals :
					    member_slot(member)->signals;
	return signal ? process->signals[signal % RUN_SIGNAL_TIMES].time_ns : 0;
}

static uint64_t exit_time(const struct cycles_host *host,
			  const struct markpool_activity *who)
{
	const struct recorder *recorder = (const struct recorder *)host;
	const struct member *member = member_of(host, who);
	struct markpool_activity latest = *who;

	latest.signal = 0;
	if (!member || !member->ended_ns || member->replaced)
		return 0;
	if (recorder->monitor->is_copy &&
	    member->ended_ns > recorder->read_ns && !member->process.exit_ns)
		return recorder->read_ns;
	return member->process.exit_ns ?: signal_time(host, &latest);
}

/* One that names threads comes before one that does not; else the last counts. */
static uint64_t deadline_of(struct cycles_host *host, const char *name,
			    bool cycles)
{
	struct recorder *recorder = (struct recorder *)host;
	const struct deadline *found = NULL;
	uint64_t bit = 1;

	for_each_item(const struct deadline, deadline,
		      recorder->monitor->options->deadlines) {
		if (!deadline->thread ||
		    run_name_matches(deadline->thread, name)) {
			recorder->matched |= cycles ? bit : 0;
			if (!found || !found->thread || deadline->thread)
				found = deadline;
		}
		bit <<= 1;
	}
	return found ? found->ns : 0;
}

static bool is_shutdown(const struct cycles_host *host,
			const struct markpool_activity *who)
{
	const struct member *member = member_of(host, who);

	return member && coverage_is_shutdown(member, who->signal);
}

static uint32_t pid_of(const struct cycles_host *host,
		       const struct markpool_activity *who)
{
	const struct member *member = member_of(host, who);

	return member ? member->pid : 0;
}

/* NULL, with errno, if it cannot be had. */
static const struct markpool_ring *open_module_ring(struct recorder *recorder,
						    uint32_t entries)
{
	struct markpool_recorder request = { .size = sizeof(request),
					     .entries = entries };
	int device = mark_device_open(), error = -device;
	void *ring = MAP_FAILED;

	if (device >= 0) {
		recorder->fd = ioctl(device, MARKPOOL_IOC_RECORDER, &request);
		if (recorder->fd >= 0)
			ring = mmap(NULL, MARKPOOL_RING_BYTES(entries),
				    PROT_READ, MAP_SHARED, recorder->fd, 0);
		error = errno;
		close(device);
	}
	if (ring != MAP_FAILED)
		return ring;
	close(recorder->fd);
	recorder->fd = -1;
	errno = error;
	return NULL;
}

static void go_without(const struct monitor *monitor)
{
	const char *cause = g_strerror(errno);

	if (errno == ENOSPC)
		cause = "too many programs are being checked at once";
	else if (errno == ENOTTY)
		cause = "the module that is loaded is older than markctl";
	if (monitor->plan->timed) {
		board_remove(monitor->board);
		quit("--deadline: cannot record cycles: %s", cause);
	}
	run_note(monitor->run, NOTE_UNCHECKED, "cycles were not timed: %s",
		 cause);
}

struct recorder *recorder_new(struct monitor *monitor)
{
	struct recorder *recorder = g_new(struct recorder, 1);
	const struct run_plan *plan = monitor->plan;
	struct cycles_rings rings = {
		.entries = plan->timed ? RUN_RING_ENTRIES : SMALL_RING_ENTRIES,
	};

	*recorder = (struct recorder){
		.host = { compare_stacks, is_marked, leads_back, signal_time,
			  exit_time, deadline_of, is_shutdown, pid_of,
			  run_now_ns() },
		.monitor = monitor,
		.fd = -1,
	};
	if (plan->module) {
		rings.module = open_module_ring(recorder, rings.entries);
		if (!rings.module)
			go_without(monitor);
	}
	if (plan->timed) {
		rings.preload =
			board_make_file(monitor->board, RUN_RING_SUFFIX,
					MARKPOOL_RING_BYTES(rings.entries));
		if (!rings.preload)
			go_without(monitor);
	}
	recorder->cycles = cycles_new(monitor->run, &recorder->host, rings);
	return recorder;
}

void recorder_read(struct recorder *recorder)
{
	recorder->read_ns = run_now_ns();
	recorder->is_busy = cycles_read(recorder->cycles, recorder->read_ns);
}
