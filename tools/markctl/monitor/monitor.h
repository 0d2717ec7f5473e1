/* SPDX-License-Identifier: MIT */
/*
 * What markctl knows of a run while it lasts. No frame is named here, as a
 * process may be waiting for an answer: record.c does that afterwards.
 */
#ifndef MARKCTL_MONITOR_MONITOR_H
#define MARKCTL_MONITOR_MONITOR_H

#include "monitor/board.h"
#include "monitor/options.h"
#include "seal/maps.h"
#include "source/calls.h"
#include "source/sysfs.h"

/* Points @item at each value of the GHashTable @table, which must not change. */
#define for_each_value(type, item, table)                                   \
	for (GHashTableIter item##_each, *item##_once = &item##_each;       \
	     item##_once &&                                                 \
	     (g_hash_table_iter_init(item##_once, table), true);            \
	     item##_once = NULL)                                            \
		for (type * item; g_hash_table_iter_next(item##_once, NULL, \
							 (void **)&item);)

/* A thread as its slot had it, and an amount that only markctl could count. */
struct tally {
	uint64_t thread; /* a MARKPOOL_THREAD() */
	char name[16];
	enum run_kind kind; /* RUN_POPULATED, or from RUN_CALLED on */
	uint32_t signal; /* the reprieve that it fell in, or 0 */
	enum markpool_context context;
	uint32_t first_call; /* faults that a first call may take */
	int64_t amount;
	uint64_t repeats; /* how many more like it @amount is the sum of */
};

/* A process, from its fork or its exec until its exec or its end. */
struct member {
	struct image *image;
	uint32_t index; /* of its slot, while it is live */
	uint32_t pid;
	int pidfd; /* or -1 */
	int target; /* the module's descriptor for it, or -1 */
	char *listing; /* the file that board_list() made for it, or NULL */
	bool is_command; /* whether it is the process that the run began with */
	bool nested; /* whether it has a PID namespace of its own */
	bool forked; /* whether it began with a fork, and not an exec */
	bool replaced; /* whether it ended with one */
	bool killed; /* whether it ended with neither that nor an exit() */
	bool started; /* whether it got as far as main() */
	bool pin_tried;
	bool own_seal;
	bool relaxed; /* whether --late took the place of its own policy */
	bool uncounted; /* whether some of its faults may have gone uncounted */
	bool pinned_late; /* whether faults passed as warm-up for want of a pin */
	bool any_ran; /* attached: whether a checked thread had an event */
	bool outlived_check; /* attached: whether it was alive when we left */
	bool unwatched; /* whether a thread that is to be checked has no slot */
	uint32_t stranger; /* such a thread, as of the last sweep, or 0 */
	uint32_t signals_outlived; /* for novelty.c */
	uint64_t leaving_ns; /* when it announced an exec, or 0 */
	uint64_t ended_ns; /* when we learnt of its end; 0 while it is live */
	uint64_t alive_ns; /* when it was last known to be alive */
	uint64_t memlock_bytes; /* what its seal needs */
	struct mark_seal_stats held;
	GArray *tallies;
	/* Copies of its slots, from when it ended. */
	struct markpool_process_slot slot;
	struct run_process process;
	struct sysfs_profile profile;
};

/* How far novelty.c has read a tree. */
struct scan {
	uint32_t next;
	uint32_t hole; /* a node that it has waited for */
};

/* A program that was run: its first process, and those that forked from that. */
struct image {
	struct monitor *monitor;
	uint32_t id;
	char *program;
	struct mark_file_id program_file;
	uint64_t board_address;
	uint64_t view_address;
	int64_t local_offset;
	GArray *moved; /* see within.c; or NULL */
	GArray *objects; /* of struct code_object, by the id in a frame */
	GHashTable *ids; /* from a struct object to that id plus one */
	GHashTable *members; /* by number */
	GPtrArray *doubts; /* why allocations may escape, as strings */
	bool sees_scope_calls; /* the module has been asked for them since it began */
	/* These are NULL unless markctl has attached to it: */
	struct libraries *libraries;
	struct markpool_selection *selection;
	uint64_t *checks_taken; /* by slot: when its last check began */

	/* Until it is retired: */
	struct run_record *record;
	const struct markpool_findings *findings; /* NULL without the module */
	size_t findings_bytes;
	/* What the tracer keeps in the module's place; NULL until it is needed. */
	struct markpool_tree *traced[MARKPOOL_NR_TREES];
	GHashTable *rows; /* each object's unwind table, by its id */
	struct member **live; /* by the index of their slots */
	uint64_t *calls_seen; /* by the index of a thread's slot */
	uint32_t nr_live;
	uint32_t nr_births;
	uint32_t nr_ranges;
	uint32_t faults_judged; /* the size of the module's late tree by then */
	struct scan scan; /* of RUN_TREE_LATE */
	struct scan module_scans[MARKPOOL_NR_TREES];
	uint32_t wait_stages;
	uint64_t nr_execs;
	uint64_t in_use_ns; /* when it was last found so, with no live member */

	/* From then on: */
	bool watched; /* whether the module followed it */
	struct run_within *within; /* NULL without that option */
	struct bytes trees[NR_RUN_TREES];
	struct bytes module_trees[MARKPOOL_NR_TREES];
};

struct monitor {
	struct run *run; /* for notes, until record.c fills it in */
	const struct run_options *options;
	const struct run_plan *plan;
	struct board *board;
	struct objects *objects;
	struct pending_exec *pending;
	struct within *within;
	struct recorder *recorder;
	struct novelty *novelty;
	/*
	 * NULL if the run is all markctl's descendants. Else it is these processes,
	 * as uint32_t, and theirs.
	 */
	GArray *roots;
	GHashTable *tracees; /* by the id of the thread */
	GPtrArray *images; /* by id, less one */
	GPtrArray *open_images; /* those that are not retired */
	GHashTable *members; /* the live ones, by pid */
	GPtrArray *doubts; /* what keeps a run with no finding from passing */
	uint64_t matched; /* a bit for each --match that met a program */
	uint64_t threads_matched; /* the same for --thread */
	struct call_times call_times;
	uint32_t command; /* the process that the run began with */
	uint64_t start_ns;
	uint64_t signalled_ns;
	uint64_t last_end_ns; /* of any member so far */
	uint64_t pin_end_ns; /* when we last finished pinning a member */
	uint64_t caught_up_ns; /* each end before this time has been noticed */
	uint64_t polled_ns;
	uint64_t swept_ns;
	uint64_t sweep_due_ns;
	uint64_t due_ns; /* when a check next begins */
	bool any_sealed;
	bool any_traced;
	bool memlock_short;
	bool pool_failed;
	uint64_t copied_ns; /* when the last snapshot was made */
	bool is_copy; /* in a snapshot, which must leave the run as it is */
	bool is_asked; /* in one that answers `markctl show PID` */
	int epoll; /* the bell and the members' pidfds */
};

/* Adds a sentence to the doubts, unless it is there already. */
G_GNUC_PRINTF(2, 3)
void monitor_doubt(struct monitor *monitor, const char *format, ...);

/* The run cannot pass, because of @member. Says so now, as it may have hours to go. */
G_GNUC_PRINTF(2, 3)
void monitor_refuse(const struct member *member, const char *format, ...);

/* In frames.c: how to name the frames that were recorded in @image. */
struct code image_code(const struct image *image, struct symbols *symbols);

/* The stack for @frames, which are innermost first. @image may be NULL. */
uint32_t frames_name(struct symbols *symbols, const struct image *image,
		     const __u64 *frames, unsigned int depth);

/* Whether one of @frames is in mark_period_wait(). It names none, so it is quick. */
bool frames_in_period_wait(const struct image *image, const __u64 *frames,
			   unsigned int depth);

/*
 * Whether a thread that is at the stack @from can come to the stack @to, by a branch
 * in some function that both are in.
 */
bool frames_lead_to(const struct image *image, const __u64 *from,
		    unsigned int from_depth, const __u64 *to,
		    unsigned int to_depth);

/* The image whose id is @id, which may have come from the program; or NULL. */
static inline const struct image *monitor_image(const struct monitor *monitor,
						uint32_t id)
{
	return id - 1 < monitor->images->len ? monitor->images->pdata[id - 1] :
					       NULL;
}

static inline struct markpool_process_slot *
member_slot(const struct member *member)
{
	return &member->image->record->slots.processes[member->index];
}

static inline struct run_process *member_process(const struct member *member)
{
	return &member->image->record->processes[member->index];
}

#endif /* MARKCTL_MONITOR_MONITOR_H */
