// SPDX-License-Identifier: MIT
/* Holding a process with the module. */
#include <errno.h>
#include <linux/markpool.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/utsname.h>

#include "kernel/device.h"
#include "kernel/sys.h"
#include "seal/residency.h"
#include "unwind/unwind.h"

#define WHAT "pin the process"

/* Other threads may add mappings between counting them and listing them. */
#define SPARE_ENTRIES 64

/* The need varies a little, and the limit that we suggest must do for the next run. */
#define MEMLOCK_MARGIN (128 << 10)

/*
 * Before Linux 6.7, a thread's stack starts in a huge page if its top happens to lie
 * just above a boundary. That page counts whole. glibc's stacks lie side by side, and
 * each top is a page lower than the last, so this can happen to a few in a row.
 */
#define HUGE_STACKS 3
#define HUGE_PAGE_BYTES (2 << 20)

static uint64_t memlock_margin(const struct mark_residency *residency)
{
	size_t stacks = residency->stacks.count;
	struct utsname kernel;

	if (uname(&kernel) || strverscmp(kernel.release, "6.7") >= 0)
		return MEMLOCK_MARGIN;
	return MEMLOCK_MARGIN +
	       (stacks < HUGE_STACKS ? stacks : HUGE_STACKS) * HUGE_PAGE_BYTES;
}

/* Memory for a list, without malloc. Returns NULL with mark_last_error() set. */
static void *map_list(size_t bytes)
{
	void *list = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (list != MAP_FAILED)
		return list;
	mark_fail_errno(-ENOMEM, WHAT);
	return NULL;
}

/* Guards and deep stack are left on purpose, and are not reported as gaps. */
static bool worth_listing(const struct markpool_gap *gap, const char *name)
{
	if (gap->reason == MARKPOOL_GAP_SPECIAL)
		return name[0] != '[';
	return gap->reason == MARKPOOL_GAP_REFUSED ||
	       gap->reason == MARKPOOL_GAP_EXCLUDED;
}

static void list_gaps(struct mark_residency *residency,
		      const struct markpool_gap *gap, size_t count)
{
	const struct markpool_gap *end = gap + count;
	struct mark_maps maps;

	if (mark_maps_open(&maps, residency->pid))
		return;
	while (mark_maps_next(&maps)) {
		uintptr_t limit = (uintptr_t)maps.start + maps.bytes;

		for (; gap < end && gap->address < limit; gap++)
			if (!maps.shared && worth_listing(gap, maps.name))
				mark_residency_missed(residency, maps.name, "",
						      gap->bytes);
	}
}

/*
 * Writes the first @room of the mappings to leave out to @ranges. Returns how many
 * there are, or a negative errno.
 */
static int list_excluded(const struct mark_residency *residency,
			 struct markpool_extent *ranges, int room)
{
	struct mark_maps maps;
	int error = mark_maps_open(&maps, residency->pid), count = 0;
	uintptr_t end = 0;

	while (!error && mark_maps_next(&maps)) {
		/* A mapping that grows while the list is read can come twice. */
		uintptr_t start = (uintptr_t)maps.start < end ?
					  end :
					  (uintptr_t)maps.start;

		if (!mark_residency_leaves(residency, &maps) ||
		    (uintptr_t)maps.start + maps.bytes <= start)
			continue;
		end = (uintptr_t)maps.start + maps.bytes;
		if (count < room)
			ranges[count] =
				(struct markpool_extent){ start, end - start };
		count++;
	}
	return error ?: count;
}

static int call(struct mark_residency *residency,
		struct markpool_seal_process *request)
{
	const unsigned long command = MARKPOOL_IOC_SEAL_PROCESS;
	int error;

	if (residency->pid) {
		error = mark_sys(ioctl, residency->target, command, request);
		error = error ? mark_fail_errno(error, WHAT) : 0;
	} else {
		error = mark_device_call(command, request, WHAT);
	}
	residency->memlock_needed =
		request->out_memlock_needed + memlock_margin(residency);
	if (error == -EDQUOT)
		return mark_residency_blame(
			residency,
			mark_fail_memlock(WHAT, residency->memlock_needed));
	return error;
}

static int pin(struct mark_residency *residency,
	       struct markpool_seal_process *request)
{
	size_t count = request->out_nr_gaps + SPARE_ENTRIES;
	struct markpool_gap *gaps = map_list(count * sizeof(*gaps));
	int error;

	if (!gaps)
		return -ENOMEM;
	request->flags &= ~MARKPOOL_SEAL_PROCESS_DRY_RUN;
	request->gaps = (uintptr_t)gaps;
	request->max_gaps = count;
	error = call(residency, request);
	if (!error)
		list_gaps(residency, gaps,
			  request->out_nr_gaps < count ? request->out_nr_gaps :
							 count);
	munmap(gaps, count * sizeof(*gaps));
	return error;
}

static int pin_all_but(struct mark_residency *residency,
		       const struct markpool_extent *excluded, int count)
{
	struct markpool_seal_process request = {
		.size = sizeof(request),
		.flags = MARKPOOL_SEAL_PROCESS_DRY_RUN |
			 MARKPOOL_SEAL_PROCESS_LOCK_SHARED,
		.main_stack_bytes = residency->pid ? 0 : mark_held_main_stack(),
		.thread_stack_bytes = MARK_HELD_THREAD_STACK,
		.excluded = (uintptr_t)excluded,
		.nr_excluded = count,
		.stacks = (uintptr_t)residency->stacks.ranges,
		.nr_stacks = residency->stacks.count,
	};
	struct mark_seal_stats *held = &residency->held;
	int error = call(residency, &request);

	if (!error && !residency->pid) {
		mark_forking_expect_pins();
		/* The watch on faults needs unwind tables, and they are memory. */
		error = mark_objects_refresh();
	}
	/* Pools are resident, but are not among the bytes to pin. */
	if (!error)
		error = mark_residency_check_limit(
			residency,
			request.out_pinned_bytes + request.out_pool_bytes);
	if (!error)
		error = pin(residency, &request);
	if (error)
		return error;
	held->guarantees = MARK_GUARANTEE_RESIDENT | MARK_GUARANTEE_LOCKED |
			   MARK_GUARANTEE_PINNED;
	held->pinned_bytes = request.out_pinned_bytes;
	held->stack_bytes = request.out_stack_bytes;
	held->stack_pinned_bytes = request.out_stack_pinned_bytes;
	return 0;
}

int mark_residency_pin(struct mark_residency *residency)
{
	struct markpool_extent *excluded;
	int count, room, error;

	if (residency->pid && residency->target < 0)
		return -ENODEV;
	count = list_excluded(residency, NULL, 0);
	if (count <= 0)
		return count ?: pin_all_but(residency, NULL, 0);

	room = count + SPARE_ENTRIES;
	excluded = map_list(room * sizeof(*excluded));
	if (!excluded)
		return -ENOMEM;
	count = list_excluded(residency, excluded, room);
	error = count < 0 ? count :
			    pin_all_but(residency, excluded,
					count < room ? count : room);
	munmap(excluded, room * sizeof(*excluded));
	return error;
}
