// SPDX-License-Identifier: MIT
/* Keeping the whole process in memory: what both ways of doing it share. */
#include "seal/hold.h"

#include <errno.h>
#include <linux/mempolicy.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "heap/usage.h"
#include "kernel/region.h"
#include "kernel/room.h"
#include "pool/default.h"
#include "seal/maps.h"

/* Room in a growing heap, so that a reported allocation does not fault too. */
#define REPORT_HEADROOM (1 << 20)

/* A shared mapping larger than this is a database, not a buffer. */
#define SHARED_RESIDENT_MAX (256 << 20)

void mark_hold_missed(struct mark_seal_stats *held, const char *name,
		      size_t bytes)
{
	static const char more[] = ", ...";
	size_t length = strlen(held->unheld);

	held->unheld_bytes += bytes;
	name = *name ? name : "[anonymous]";
	if (strstr(held->unheld, name) || strstr(held->unheld, more))
		return;
	if (length + strlen(name) + 2 * sizeof(more) > sizeof(held->unheld))
		name = "...";
	snprintf(held->unheld + length, sizeof(held->unheld) - length, "%s%s",
		 length ? ", " : "", name);
}

int mark_hold_check_room(uint64_t bytes)
{
	uint64_t resident = mark_resident_bytes();

	return mark_room_check("make the process resident",
			       bytes > resident ? bytes - resident : 0);
}

/*
 * NUMA balancing unmaps even pinned pages to see who touches them. It leaves
 * alone a mapping with a policy, and this one places pages as the default does.
 */
static void stop_numa_hints(const struct mark_maps *maps)
{
	int policy;

	if (!syscall(SYS_get_mempolicy, &policy, NULL, 0, maps->start,
		     MPOL_F_ADDR) &&
	    policy == MPOL_DEFAULT)
		syscall(SYS_mbind, maps->start, maps->bytes, MPOL_LOCAL, NULL,
			0, 0);
}

static bool numa_may_balance(void)
{
	int policy;

	return !access("/sys/devices/system/node/node1", F_OK) &&
	       !syscall(SYS_get_mempolicy, &policy, NULL, 0, NULL, 0) &&
	       policy == MPOL_DEFAULT;
}

/* Shared pages cannot be made the process's own, but can be brought in. */
static int prepare_mappings(struct mark_seal_stats *held)
{
	bool numa = numa_may_balance();
	struct mark_maps maps;
	int error = mark_maps_open(&maps);

	while (!error && mark_maps_next(&maps)) {
		if (!maps.readable)
			continue;
		if (numa)
			stop_numa_hints(&maps);
		if (!maps.shared || strstr(maps.name, MARK_RECORD_NAME))
			continue;
		if (maps.bytes <= SHARED_RESIDENT_MAX)
			madvise(maps.start, maps.bytes, MADV_POPULATE_READ);
		mark_hold_missed(held, maps.name, maps.bytes);
	}
	return error;
}

int mark_hold_process(struct mark_seal_stats *held, enum mark_late policy)
{
	struct mark_seal_stats now = { .sealed = true };
	struct timespec time;
	int error;

	mark_heap_settle(mark_default_target(),
			 policy == MARK_LATE_REPORT ? REPORT_HEADROOM : 0);
	/* Nothing but a reading of the clock maps the kernel's page for it. */
	clock_gettime(CLOCK_MONOTONIC, &time);

	error = prepare_mappings(&now) ?: mark_hold_pinned(&now);
	if (error == -ENODEV)
		error = mark_hold_resident(&now);
	if (error)
		return error;
	mark_regions_held(now.guarantees);
	if (mark_default.serves_malloc)
		now.guarantees |= MARK_GUARANTEE_MALLOC;
	*held = now;
	return 0;
}
