// SPDX-License-Identifier: MIT
/* Holding the process with the module. */
#include <errno.h>
#include <linux/markpool.h>
#include <sys/mman.h>

#include "kernel/device.h"
#include "seal/hold.h"
#include "seal/maps.h"
#include "unwind/unwind.h"

#define WHAT "pin the process"

/* Other threads may add mappings between the dry run and the seal. */
#define SPARE_GAPS 64

/* The need varies a little between runs, and the cure must work in the next. */
#define MEMLOCK_MARGIN (128 << 10)

/* Guards and deep stack are meant to be left, and shared mappings are listed. */
static bool worth_listing(const struct markpool_gap *gap, const char *name)
{
	if (gap->reason == MARKPOOL_GAP_SPECIAL)
		return name[0] != '[';
	return gap->reason == MARKPOOL_GAP_REFUSED;
}

static void list_gaps(struct mark_seal_stats *held,
		      const struct markpool_gap *gap, size_t count)
{
	const struct markpool_gap *end = gap + count;
	struct mark_maps maps;

	if (mark_maps_open(&maps))
		return;
	while (mark_maps_next(&maps)) {
		uintptr_t limit = (uintptr_t)maps.start + maps.bytes;

		for (; gap < end && gap->address < limit; gap++)
			if (!maps.shared && worth_listing(gap, maps.name))
				mark_hold_missed(held, maps.name, gap->bytes);
	}
}

static int call(struct markpool_seal_process *request)
{
	int error = mark_device_call(MARKPOOL_IOC_SEAL_PROCESS, request, WHAT);

	if (error != -EDQUOT)
		return error;
	return mark_fail_memlock(WHAT,
				 request->out_memlock_needed + MEMLOCK_MARGIN);
}

static int check_room(uint64_t bytes)
{
	struct markpool_info info = { .size = sizeof(info) };
	int error = mark_device_call(MARKPOOL_IOC_INFO, &info, WHAT);

	/* Pools are resident, but are not among the bytes to pin. */
	if (!(info.out_state & MARKPOOL_STATE_PROCESS_SEALED))
		bytes += info.out_pinned_bytes;
	return error ?: mark_hold_check_room(bytes);
}

static int pin(struct mark_seal_stats *held,
	       struct markpool_seal_process *request)
{
	size_t count = request->out_nr_gaps + SPARE_GAPS;
	struct markpool_gap *gaps;
	int error;

	gaps = mmap(NULL, count * sizeof(*gaps), PROT_READ | PROT_WRITE,
		    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (gaps == MAP_FAILED)
		return mark_fail_errno(-errno, WHAT);
	request->flags = 0;
	request->gaps = (uintptr_t)gaps;
	request->max_gaps = count;
	error = call(request);
	if (!error)
		list_gaps(held, gaps,
			  request->out_nr_gaps < count ? request->out_nr_gaps :
							 count);
	munmap(gaps, count * sizeof(*gaps));
	return error;
}

int mark_hold_pinned(struct mark_seal_stats *held)
{
	struct markpool_seal_process request = {
		.size = sizeof(request),
		.flags = MARKPOOL_SEAL_PROCESS_DRY_RUN,
		.main_stack_bytes = mark_held_main_stack(),
		.thread_stack_bytes = MARK_HELD_THREAD_STACK,
	};
	int error = call(&request);

	/* The watch on faults needs the unwind tables, and they are memory. */
	error = error ?: mark_objects_refresh();
	error = error ?: check_room(request.out_pinned_bytes);
	error = error ?: pin(held, &request);
	if (error)
		return error;
	held->guarantees = MARK_GUARANTEE_RESIDENT | MARK_GUARANTEE_LOCKED |
			   MARK_GUARANTEE_PINNED;
	held->pinned_bytes = request.out_pinned_bytes;
	held->stack_bytes = request.out_stack_bytes;
	held->stack_pinned_bytes = request.out_stack_pinned_bytes;
	return 0;
}
