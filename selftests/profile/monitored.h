/* SPDX-License-Identifier: GPL-2.0-only */
/* A child under MARKPOOL_IOC_MONITOR, with the test as the monitor's owner. */
#ifndef SELFTESTS_PROFILE_MONITORED_H
#define SELFTESTS_PROFILE_MONITORED_H

#include "events.h"

/* Of the thread slots, only SHARED is not checked. */
enum {
	SHARED = 1,
	FIRST,
	SECOND
};

/* What the events of process slot 0, which is sealed, are tagged with. */
#define NUMBER 7

extern __thread struct markpool_local local;
/* Alone in its page, which a test can then take away. */
extern struct markpool_view *view;
extern struct markpool_slots *slots;

/* The child, its descriptor, and the mapping of that. */
extern pid_t subject;
extern int target;
extern const struct markpool_findings *findings;
extern size_t findings_bytes;

/* Makes the slots, and a stopped child that is to exit with @body's result. */
void start_child(int (*body)(void));
/* A request that is right for that child. */
struct markpool_monitor monitor_request(void);
/* Attaches to it, monitors it and maps the findings. 0 or a negative errno. */
int monitor_child(unsigned int flags);
/* Unmaps the findings, and closes the descriptor. */
void end_monitor(void);
/* Starts, monitors and resumes a child. Returns as wait_for(). */
int run_monitored(int (*body)(void), unsigned int flags);

/* Gives the calling thread a slot of its own. */
void take_slot(unsigned int index);
/* Takes @count faults on fresh pages, with this function on the stack. */
void fault_here(size_t count);

uint64_t count_found(enum markpool_monitor_tree tree,
		     const struct wanted *wanted);

#define FOUND(tree, ...) \
	count_found(MARKPOOL_TREE_##tree, &(struct wanted){ __VA_ARGS__ })

#endif /* SELFTESTS_PROFILE_MONITORED_H */
