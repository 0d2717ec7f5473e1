// SPDX-License-Identifier: MIT
/* Holding the process without the module: resident, and locked if it may be. */
#include <pthread.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "core/stack.h"
#include "kernel/region.h"
#include "seal/hold.h"
#include "seal/maps.h"

/* The kernel puts the program's name at the very top of the stack. */
static void grow_main_stack(void)
{
	const char *top = (const char *)getauxval(AT_EXECFN);
	const char *deepest = top - mark_held_main_stack();
	const char *floor = mark_main_stack_floor();

	/* A system call grows it as a load would, but can fail politely. */
	(void)!access(deepest < floor ? floor : deepest, F_OK);
}

static size_t default_stack_size(void)
{
	pthread_attr_t attr;
	size_t size;

	pthread_attr_init(&attr);
	pthread_attr_getstacksize(&attr, &size);
	pthread_attr_destroy(&attr);
	return size;
}

/* Moves to the next private mapping, and narrows it to the part to hold. */
static bool next_range(struct mark_maps *maps)
{
	size_t stack = default_stack_size();

	do {
		if (!mark_maps_next(maps))
			return false;
	} while (!maps->readable || maps->shared ||
		 !strncmp(maps->name, "[v", 2));

	/* A thread's stack may have merged with the mapping above it. */
	if (maps->guarded && !*maps->name && maps->bytes >= stack &&
	    stack > MARK_HELD_THREAD_STACK) {
		maps->start += stack - MARK_HELD_THREAD_STACK;
		maps->bytes -= stack - MARK_HELD_THREAD_STACK;
	}
	return true;
}

/* Locks that fell short of the whole would only use up the program's limit. */
static bool may_lock(uint64_t bytes)
{
	struct rlimit limit;

	return !geteuid() ||
	       (!getrlimit(RLIMIT_MEMLOCK, &limit) && bytes <= limit.rlim_cur);
}

static bool lock(const struct mark_maps *maps)
{
	/* A stack whose lowest page is locked cannot grow past the limit. */
	size_t skip = strcmp(maps->name, "[stack]") ? 0 : mark_page_size();

	return !mlock2(maps->start + skip, maps->bytes - skip, MLOCK_ONFAULT);
}

static int hold_ranges(struct mark_seal_stats *held, bool locked)
{
	struct mark_maps maps;
	int error = mark_maps_open(&maps);

	while (!error && next_range(&maps)) {
		if (madvise(maps.start, maps.bytes,
			    maps.writable ? MADV_POPULATE_WRITE :
					    MADV_POPULATE_READ))
			mark_hold_missed(held, maps.name, maps.bytes);
		else
			locked = locked && lock(&maps);
	}
	held->guarantees = MARK_GUARANTEE_RESIDENT |
			   (locked ? MARK_GUARANTEE_LOCKED : 0);
	return error;
}

int mark_hold_resident(struct mark_seal_stats *held)
{
	uint64_t total = 0, writable = 0;
	struct mark_maps maps;
	int error;

	grow_main_stack();
	error = mark_maps_open(&maps);
	while (!error && next_range(&maps)) {
		total += maps.bytes;
		writable += maps.writable ? maps.bytes : 0;
	}
	error = error ?: mark_hold_check_room(writable);
	return error ?: hold_ranges(held, may_lock(total));
}
