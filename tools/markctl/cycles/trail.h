/* SPDX-License-Identifier: MIT */
/* The state that one thread is in, and the spans that it leaves behind. */
#ifndef MARKCTL_CYCLES_TRAIL_H
#define MARKCTL_CYCLES_TRAIL_H

#include "cycles/catalog.h"

enum trail_state {
	UNSEEN,
	RUNNING,
	SPINNING, /* in the kernel, for a lock whose holder runs on another CPU */
	ASLEEP,
	WAITING, /* for a CPU */
};

struct trail {
	const struct history *history;
	struct catalog *catalog;
	GArray *spans;
	uint32_t tid;
	struct task task;
	uint64_t since_ns;
	uint64_t end_ns;
	enum trail_state state;
	uint32_t cpu;
	/* The span that it is in, if it sleeps or waits; or is about to be in. */
	struct span next;
	bool is_announced; /* whether @next is set for the switch to come */
	bool is_ready; /* it waits, and the scheduler could choose it */
	bool is_passed_over; /* the scheduler has since chosen @next.other */
};

/* Adds @span, from the end of the last one to @until_ns. */
void trail_add(struct trail *trail, struct span span, uint64_t until_ns);

/* Adds a span for each task that the thread waited behind on its CPU. */
void trail_add_wait(struct trail *trail, uint64_t until_ns);

/* Adds the spans of its present state, whichever that is. */
void trail_close(struct trail *trail, uint64_t until_ns);

/* From the end of its last span, the thread waits for @cpu. */
void trail_begin_wait(struct trail *trail, uint32_t cpu, enum cause cause,
		      bool is_ready);

#endif /* MARKCTL_CYCLES_TRAIL_H */
