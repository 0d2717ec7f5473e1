// SPDX-License-Identifier: MIT
/* Keeping a whole process in memory: what both ways of doing it share. */
#include "seal/residency.h"

#include <errno.h>
#include <fnmatch.h>
#include <linux/mempolicy.h>
#include <locale.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "core/settings.h"
#include "heap/usage.h"
#include "kernel/memory_limit.h"
#include "kernel/region.h"
#include "pool/default.h"

/* Room in a growing heap, so that a reported allocation does not fault too. */
#define REPORT_HEADROOM (1 << 20)

/* A shared mapping larger than this is a database, not a buffer. */
#define SHARED_RESIDENT_MAX (256 << 20)

static const char *overlooked;

static const char *shown_name(const char *name)
{
	return *name ? name : "[anonymous]";
}

void mark_residency_missed(struct mark_residency *residency, const char *name,
			   size_t bytes)
{
	static const char more[] = ", ...";
	struct mark_seal_stats *held = &residency->held;
	size_t length = strlen(held->unheld);

	held->unheld_bytes += bytes;
	name = shown_name(name);
	if (strstr(held->unheld, name) || strstr(held->unheld, more))
		return;
	if (length + strlen(name) + 2 * sizeof(more) > sizeof(held->unheld))
		name = "...";
	snprintf(held->unheld + length, sizeof(held->unheld) - length, "%s%s",
		 length ? ", " : "", name);
}

int mark_residency_check_limit(const struct mark_residency *residency,
			       uint64_t bytes)
{
	uint64_t resident = mark_resident_bytes(residency->pid);

	return mark_memory_check(residency->pid, "make the process resident",
				 bytes > resident ? bytes - resident : 0);
}

static bool glob_matches(const char *glob, const char *name)
{
	/* In another locale fnmatch() can allocate. This one is static. */
	locale_t theirs = uselocale(newlocale(LC_ALL_MASK, "C", NULL));
	const char *slash = strrchr(name, '/');
	/* As a glob, "[heap]" would be a set of four letters. */
	bool matches = !strcmp(glob, name) || !fnmatch(glob, name, 0) ||
		       (slash && !fnmatch(glob, slash + 1, 0));

	uselocale(theirs);
	return matches;
}

bool mark_residency_excludes(const struct mark_residency *residency,
			     const char *name)
{
	const char *next = residency->no_pin ?: "";
	char glob[PATH_MAX];

	name = shown_name(name);
	while (*next) {
		size_t length = strcspn(next, residency->separators);

		snprintf(glob, sizeof(glob), "%.*s", (int)length, next);
		if (glob_matches(glob, name))
			return true;
		next += length + !!next[length];
	}
	return false;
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
static int prepare_mappings(struct mark_residency *residency)
{
	bool numa = !residency->pid && numa_may_balance();
	struct mark_maps maps;
	int error = mark_maps_open(&maps, residency->pid);

	while (!error && mark_maps_next(&maps)) {
		if (!maps.readable)
			continue;
		if (numa)
			stop_numa_hints(&maps);
		if (!maps.shared || residency->overlooks(residency, &maps))
			continue;
		if (maps.bytes <= SHARED_RESIDENT_MAX &&
		    !mark_residency_excludes(residency, maps.name))
			mark_residency_fault_in(residency, &maps, false);
		mark_residency_missed(residency, maps.name, maps.bytes);
	}
	return error;
}

/* The kernel puts the program's name at the very top of the stack. */
static void grow_main_stack(void)
{
	const char *top = (const char *)getauxval(AT_EXECFN);
	const char *deepest = top - mark_held_main_stack();
	const char *floor = mark_main_stack_floor();

	/* A system call grows it as a load would, but can fail politely. */
	(void)!access(deepest < floor ? floor : deepest, F_OK);
}

int mark_residency_hold(struct mark_residency *residency)
{
	int error = prepare_mappings(residency) ?:
						  mark_residency_pin(residency);

	if (error == -ENODEV) {
		if (!residency->pid)
			grow_main_stack();
		error = mark_residency_populate(residency);
	}
	residency->held.sealed = !error;
	return error;
}

static void settle(enum mark_late policy)
{
	struct timespec time;

	mark_heap_settle(mark_default_target(),
			 policy == MARK_LATE_REPORT ? REPORT_HEADROOM : 0);
	/* Nothing but a reading of the clock maps the kernel's page for it. */
	clock_gettime(CLOCK_MONOTONIC, &time);
}

void mark_residency_prepare(enum mark_late policy)
{
	grow_main_stack();
	settle(policy);
	/* Unlike a mapping's policy, a thread's covers what is mapped later. */
	if (numa_may_balance())
		syscall(SYS_set_mempolicy, MPOL_LOCAL, NULL, 0);
}

void mark_residency_overlook(const char *part)
{
	overlooked = part;
}

static bool is_overlooked(const struct mark_residency *residency,
			  const struct mark_maps *maps)
{
	return overlooked && strstr(maps->name, overlooked);
}

int mark_residency_hold_self(struct mark_seal_stats *held,
			     enum mark_late policy)
{
	struct mark_residency residency = {
		.no_pin = mark_setting_no_pin(),
		.separators = ":\n",
		.overlooks = is_overlooked,
	};
	int error;

	settle(policy);
	error = mark_residency_hold(&residency);
	if (error)
		return error;
	/* A pool that grows is an anonymous mapping. */
	if (!mark_residency_excludes(&residency, ""))
		mark_regions_held(residency.held.guarantees);
	if (mark_default.serves_malloc)
		residency.held.guarantees |= MARK_GUARANTEE_MALLOC;
	*held = residency.held;
	return 0;
}
