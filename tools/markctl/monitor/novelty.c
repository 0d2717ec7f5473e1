// SPDX-License-Identifier: MIT
/*
 * Tells cheaply, with no frame named, whether there may be a new finding.
 *
 * An event is novel if no thread of any process has had one of its kind at that
 * stack. So neither a finding in every cycle, nor the same one in worker after
 * worker, makes markctl judge the run again and again.
 */
#include "monitor/novelty.h"

#include "monitor/image.h"
#include "monitor/recorder.h"
#include "seen.h"

/* A new wait is judged by the cycles after it, so look again when those have come. */
#define ECHO_NS 400000000

/* The program can scribble on its trees, and make a path of any length. */
#define MAX_PATH 256

struct novelty {
	struct seen *seen;
	bool any;
	uint64_t echo_ns;
	uint64_t overruns; /* cycles_progress(), as it last was */
};

struct novelty *novelty_new(void)
{
	struct novelty *novelty = g_new0(struct novelty, 1);

	novelty->seen = seen_new();
	novelty->echo_ns = MARKPOOL_NEVER;
	return novelty;
}

static bool see(struct novelty *novelty, uint64_t hash)
{
	bool is_new = seen_add(novelty->seen, hash);

	novelty->any |= is_new;
	return is_new;
}

/* Returns the part of @frame that is the same in every process and at every time. */
static uint64_t essence(const struct image *image, uint64_t frame)
{
	unsigned int kind = MARKPOOL_FRAME_KIND(frame);
	uint16_t id = MARKPOOL_CODE_OBJECT(frame);

	if (kind >= MARKPOOL_NOTE_CARRY)
		return kind;
	if (kind == MARKPOOL_KIND_TAG)
		return frame &
		       ~MARKPOOL_EVENT(0, UINT32_MAX, false, UINT16_MAX);
	if (kind != MARKPOOL_KIND_CODE || id >= image->objects->len)
		return frame;
	return hash_number(MARKPOOL_CODE_VADDR(frame),
			   (uintptr_t)g_array_index(image->objects,
						    struct code_object, id)
				   .symbols);
}

/* Hashes the path to node @at, without the thread's nodes above the phase. */
static uint64_t hash_path(const struct image *image,
			  const struct markpool_node *nodes, uint32_t at)
{
	bool in_thread = false;
	uint64_t hash = 0;

	for (int steps = 0; at && steps < MAX_PATH; steps++) {
		const struct markpool_node node = nodes[at];
		unsigned int kind = MARKPOOL_FRAME_KIND(node.frame);

		if (!in_thread)
			hash = hash_number(hash, essence(image, node.frame));
		in_thread = kind == MARKPOOL_KIND_PHASE ||
			    (in_thread && kind != MARKPOOL_KIND_THREAD);
		at = node.parent < at ? node.parent : 0;
	}
	return hash;
}

/*
 * Looks at the new nodes. An event's node gets a note when it is first counted, so
 * each new note stands for a new event.
 */
static bool scan_tree(const struct image *image, struct bytes tree,
		      struct scan *scan)
{
	const struct markpool_node *nodes = (const void *)tree.data;
	struct novelty *novelty = image->monitor->novelty;
	bool any = false;

	if (tree.size && nodes[0].count)
		see(novelty, hash_text(0, "dropped"));
	for (; scan->next < tree.size / sizeof(*nodes); scan->next++) {
		unsigned int kind = MARKPOOL_FRAME_KIND(__atomic_load_n(
			&nodes[scan->next].frame, __ATOMIC_ACQUIRE));

		/* Its writer is given until the next scan to finish. */
		if (kind == MARKPOOL_KIND_HOLE && scan->hole != scan->next) {
			scan->hole = scan->next;
			break;
		}
		if (kind > MARKPOOL_NOTE_CARRY)
			any |= see(novelty,
				   hash_path(image, nodes, scan->next));
	}
	return any;
}

/* Each of the first few counts is a stage, and then each sixteenfold rise. */
static uint32_t stage_of(uint32_t count)
{
	return count < 4 ? count : 3 + g_bit_storage(count) / 4;
}

/* Waits are judged by how often each comes, as judge/waits.c explains. */
static bool scan_waits(struct image *image, struct bytes tree)
{
	const struct markpool_node *nodes = (const void *)tree.data;
	uint32_t size = tree.size / sizeof(*nodes), stages = 0;
	bool any = false;

	for (uint32_t at = 1; at < size; at++)
		stages += stage_of(nodes[at].count);
	for (uint32_t at = 1; stages != image->wait_stages && at < size; at++)
		if (nodes[at].count)
			any |= see(image->monitor->novelty,
				   hash_number(hash_path(image, nodes, at),
					       stage_of(nodes[at].count)));
	image->wait_stages = stages;
	return any;
}

void novelty_scan(struct image *image)
{
	struct bytes waits = image_module_tree(image, MARKPOOL_TREE_WAITS);
	struct scan *scans = image->module_scans;
	bool waited;

	scan_tree(image, image_tree(image, RUN_TREE_LATE), &image->scan);
	scan_tree(image, image_module_tree(image, MARKPOOL_TREE_LATE),
		  &scans[MARKPOOL_TREE_LATE]);
	waited = scan_tree(image,
			   image_module_tree(image, MARKPOOL_TREE_SYSCALLS),
			   &scans[MARKPOOL_TREE_SYSCALLS]);
	waited |= scan_tree(image, waits, &scans[MARKPOOL_TREE_WAITS]);
	waited |= scan_waits(image, waits);
	if (waited)
		image->monitor->novelty->echo_ns = run_now_ns() + ECHO_NS;
}

static void scan_member(struct novelty *novelty, struct member *member)
{
	const struct markpool_process_slot *slot = member_slot(member);
	const struct run_plan *plan = member->image->monitor->plan;

	/* What came after a signal counts once the process has outlived it. */
	if (slot->signals != member->signals_outlived &&
	    run_now_ns() > slot->reprieve_ns) {
		member->signals_outlived = slot->signals;
		novelty->any = true;
	}
	for_each_item(const struct tally, tally, member->tallies)
		if (tally->kind == RUN_POPULATED && tally->amount > 0 &&
		    plan->forbidden & 1U << RUN_POPULATED)
			see(novelty,
			    hash_number(tally->context, !!tally->signal));
}

bool novelty_take(struct monitor *monitor)
{
	uint64_t overruns = cycles_progress(monitor->recorder->cycles);
	struct novelty *novelty = monitor->novelty;
	bool any;

	for_each_pointer(struct image, image, monitor->open_images)
		novelty_scan(image);
	for_each_value(struct member, member, monitor->members)
		scan_member(novelty, member);
	any = novelty->any || overruns != novelty->overruns;
	if (run_now_ns() >= novelty->echo_ns) {
		novelty->echo_ns = MARKPOOL_NEVER;
		any = true;
	}
	novelty->any = false;
	novelty->overruns = overruns;
	return any;
}
