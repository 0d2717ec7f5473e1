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
#include "kernel/region.h"
#include "pool/default.h"

/* Room in a growing heap, so that a reported allocation does not fault too. */
#define REPORT_HEADROOM (1 << 20)

static const char *overlooked;

void mark_residency_missed(struct mark_residency *residency, const char *name,
			   const char *remark, size_t bytes)
{
	static const char more[] = ", ...";
	struct mark_seal_stats *held = &residency->held;
	size_t length = strlen(held->unheld);
	char entry[sizeof(held->unheld)];

	held->unheld_bytes += bytes;
	snprintf(entry, sizeof(entry), "%s%s", mark_shown_name(name), remark);
	if (strstr(held->unheld, entry) || strstr(held->unheld, more))
		return;
	if (length + strlen(entry) + 2 * sizeof(more) > sizeof(held->unheld))
		snprintf(entry, sizeof(entry), "...");
	if (length)
		length += snprintf(held->unheld + length, sizeof(more), ", ");
	memcpy(held->unheld + length, entry, strlen(entry) + 1);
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

/* The colon in "memfd:NAME" is part of the name, as people copy it. */
static size_t glob_length(const char *glob, const char *separators)
{
	static const char memfd[] = "memfd:";
	const char *start = glob + strspn(glob, "/*");

	if (!strncmp(start, memfd, strlen(memfd)))
		start += strlen(memfd);
	return start - glob + strcspn(start, separators);
}

static bool excludes(const struct mark_residency *residency, const char *name)
{
	const char *next = residency->no_pin ?: "";
	char glob[PATH_MAX];

	name = mark_shown_name(name);
	while (*next) {
		size_t length = glob_length(next, residency->separators);

		for (int deleted = 0; deleted < 2 && length; deleted++) {
			snprintf(glob, sizeof(glob), "%.*s%s", (int)length,
				 next, deleted ? " (deleted)" : "");
			if (glob_matches(glob, name))
				return true;
		}
		next += length + !!next[length];
	}
	return false;
}

bool mark_residency_leaves(const struct mark_residency *residency,
			   const struct mark_maps *maps)
{
	return (maps->shared && residency->overlooks(residency, maps)) ||
	       excludes(residency, maps->name);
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

static int stop_numa_balancing(void)
{
	struct mark_maps maps;
	int error;

	if (!numa_may_balance())
		return 0;
	error = mark_maps_open(&maps, 0);
	while (!error && mark_maps_next(&maps))
		if (maps.readable)
			stop_numa_hints(&maps);
	return error;
}

/*
 * Brings in the shared mappings, which are locked by now if anything is. All are
 * listed, as a lock stops neither compaction nor the write-back of a file.
 */
static int bring_in_shared(struct mark_residency *residency)
{
	bool locked = residency->held.guarantees & MARK_GUARANTEE_LOCKED;
	struct mark_maps maps;
	int error = mark_maps_open(&maps, residency->pid);

	while (!error && mark_maps_next(&maps)) {
		bool wanted;

		if (!maps.readable || !maps.shared ||
		    residency->overlooks(residency, &maps))
			continue;
		wanted = !excludes(residency, maps.name);
		if (wanted)
			mark_residency_fault_in(residency, maps.start,
						maps.bytes, false);
		wanted = wanted && locked && !mark_maps_is_device(&maps);
		mark_residency_missed(residency, maps.name,
				      wanted ? " (locked)" : "", maps.bytes);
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
	int error = residency->pid ? 0 : stop_numa_balancing();

	if (error)
		return error;
	mark_stacks_find(&residency->stacks, residency->pid);
	error = mark_residency_pin(residency);
	if (error == -ENODEV) {
		if (!residency->pid)
			grow_main_stack();
		error = mark_residency_populate(residency);
	}
	mark_stacks_release(&residency->stacks);
	error = error ?: bring_in_shared(residency);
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
	mark_forking_expect_pins();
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
	if (!excludes(&residency, ""))
		mark_regions_held(residency.held.guarantees);
	if (mark_default.serves_malloc)
		residency.held.guarantees |= MARK_GUARANTEE_MALLOC;
	*held = residency.held;
	return 0;
}
