/* SPDX-License-Identifier: MIT */
/*
 * What one process did, in memory that it shares with markctl. Nothing is sent
 * at exit, so a SIGKILL loses nothing. The program can scribble on it, so
 * markctl trusts none of it.
 */
#ifndef MARK_RUN_RECORD_H
#define MARK_RUN_RECORD_H

#include <limits.h>
#include <mark/config.h>
#include <mark/seal.h>
#include <common/calltree.h>

#include "heap/usage.h"

#define MARK_RECORD_NAME "markctl-record"
#define RECORD_OBJECT_BYTES (128 << 10)

/* The call trees, in the module's format. A TAG is an enum record_tag. */
enum record_tree {
	RECORD_LATE,
	RECORD_EXCUSED, /* apart, so that they cannot crowd out the late */
	RECORD_FIRSTS, /* the first request to find the pool full; a fork */
	RECORD_THREADS, /* those that were checked */
	RECORD_HELD, /* live blocks; present with --holders alone */
	NR_RECORD_TREES
};

enum record_tag {
	RECORD_SERVED,
	RECORD_FREED,
	RECORD_REFUSED,
	RECORD_FOUND_FULL,
	RECORD_FORKED,
	RECORD_CHECKED,
	RECORD_HOLDING,
	RECORD_POPULATED, /* its bytes are a number of page faults */
};

/* What the helper thread waits for. */
enum record_order {
	RECORD_WAIT,
	RECORD_SEAL,
	RECORD_STOP,
};

/* Times are those of run_now_ns(), or 0 for never. */
struct record {
	/* markctl writes these. */
	_Atomic uint32_t outer_pid; /* as markctl sees it, while it is live */
	_Atomic uint32_t order; /* a futex */
	_Atomic uint64_t signalled_ns; /* markctl got SIGINT or SIGTERM */

	uint8_t matched; /* without it, only @lost_news means anything */
	uint8_t manual; /* whether it takes RECORD_SEAL */
	uint8_t scoped; /* whether it entered a MARK_NO_ALLOC_SCOPE */
	uint8_t any_checked; /* whether any thread was */
	uint8_t bounded;
	uint8_t module;
	_Atomic uint32_t policy; /* an enum mark_late, once it is watched */
	_Atomic uint32_t lost_news; /* of programs that it started */
	uint64_t sysfs_id;
	uint64_t pinned_bytes;
	uint64_t started_ns;
	_Atomic uint64_t sealed_ns;
	_Atomic uint64_t shutdown_ns;
	char name[16];
	char program[PATH_MAX];
	char refusal[512]; /* the first reason why its check is not whole */

	struct mark_usage usage;
	struct mark_seal_stats held;
	uint64_t faults_at_seal;
	uint64_t faults_at_shutdown;

	_Atomic uint64_t full_count;
	uint64_t full_request_bytes;
	uint64_t full_free_bytes;
	uint64_t full_largest_bytes;

	_Alignas(8) char objects[RECORD_OBJECT_BYTES];
	_Alignas(8) char trees[];
};

/* The nodes of each tree: powers of two. */
static inline uint32_t record_capacity(enum record_tree tree)
{
	static const uint32_t nodes[NR_RECORD_TREES] = {
		[RECORD_LATE] = 1 << 15,  [RECORD_EXCUSED] = 1 << 13,
		[RECORD_FIRSTS] = 1 << 9, [RECORD_THREADS] = 1 << 10,
		[RECORD_HELD] = 1 << 18,
	};

	return nodes[tree];
}

/* The bytes of a record that come before @tree. */
static inline size_t record_offset(enum record_tree tree)
{
	size_t offset = offsetof(struct record, trees);

	for (enum record_tree before = 0; before < tree; before++)
		offset += MARKPOOL_TREE_BYTES(record_capacity(before));
	return offset;
}

static inline size_t record_size(bool holders)
{
	return record_offset(holders ? NR_RECORD_TREES : RECORD_HELD);
}

static inline struct markpool_tree *record_tree(struct record *record,
						enum record_tree tree)
{
	return (struct markpool_tree *)((char *)record + record_offset(tree));
}

#endif /* MARK_RUN_RECORD_H */
