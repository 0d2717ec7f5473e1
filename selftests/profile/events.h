/* SPDX-License-Identifier: GPL-2.0-only */
/* A reader of the module's call trees, to count the events that a test expects. */
#ifndef SELFTESTS_PROFILE_EVENTS_H
#define SELFTESTS_PROFILE_EVENTS_H

#include <linux/markpool_profile.h>

#include "abi/abi.h"
#include "spin.h"

/**
 * struct wanted - Which events to count. A field that is 0 asks for nothing.
 * @id: The process's directory in sysfs; by default the caller's.
 * @tid: The thread.
 * @thread: Its name.
 * @phase: Its phase.
 * @tag: The event's tag.
 * @mapping: The type of mapping touched, and flags that it must have.
 * @file: The mapping's file.
 * @in: A function of this program that is on the stack.
 * @with: The kind of a node that is on the path.
 * @note: Add up this note's values, and not the counts.
 */
struct wanted {
	uint64_t id;
	pid_t tid;
	const char *thread;
	enum markpool_phase phase;
	uint64_t tag;
	unsigned int mapping;
	const char *file;
	const char *in;
	enum markpool_kind with;
	enum markpool_kind note;
};

/* Aborts if @tree, a file in profile/, is unsound or has a kernel address. */
uint64_t count_events(const char *tree, const struct wanted *wanted);
/* The same for a tree in memory. */
uint64_t count_in_nodes(const struct markpool_node *nodes, __u32 count,
			const struct wanted *wanted);

#define SAMPLES(...) count_events("cpu", &(struct wanted){ __VA_ARGS__ })
#define FAULTS(...) count_events("faults", &(struct wanted){ __VA_ARGS__ })
#define BLOCKS(...) count_events("blocks", &(struct wanted){ __VA_ARGS__ })

/* Works until @condition holds: a test does not know how long that takes. */
#define SPIN_UNTIL(condition)    \
	do {                     \
		spin_cpu_ms(10); \
	} while (!(condition))

uint64_t own_id(void);
/* The number in a file of the process's directory. */
uint64_t sysfs_number(uint64_t id, const char *file);
/* Gives the module the tables, and starts sampling. */
int start_sampling(unsigned int hz, unsigned int nodes);
/* MARKPOOL_IOC_WATCH, after giving the module the tables if it has none. */
int set_phase(int tid, enum markpool_phase phase, unsigned int flags);

#endif /* SELFTESTS_PROFILE_EVENTS_H */
