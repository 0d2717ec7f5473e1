/* SPDX-License-Identifier: (GPL-2.0-only WITH Linux-syscall-note) OR MIT */
/*
 * The code map: from an address to its object and its row of the unwind table.
 *
 * Objects are only ever added, and loading or unloading one is a single store,
 * so readers need no lock. The caches hold hints, which a reader checks against
 * the tables: one that is stale, or was raced for, costs a search and no more.
 */
#ifndef MARKPOOL_CODEMAP_H
#define MARKPOOL_CODEMAP_H

#include <linux/markpool_profile.h>

#ifndef __KERNEL__
#include <stddef.h>
#endif

#define MARKPOOL_INLINE static inline __attribute__((__always_inline__))

#define MARKPOOL_OBJECT_HINTS 2048
#define MARKPOOL_ROW_HINTS 8192

/* The most objects that the searches for one stack may look at. */
#define MARKPOOL_SEARCH_BUDGET (1 << 15)

/**
 * struct markpool_code - One object's code
 * @start: Its address, or 0 while it is not loaded. The rest never changes.
 * @frame: The tree's frame for @start.
 * @rows: Its unwind table.
 * @nr_rows: The table's length.
 * @length: The code's length.
 */
struct markpool_code {
	__u64 start;
	__u64 frame;
	const struct markpool_row *rows;
	__u32 nr_rows;
	__u32 length;
};

/* All zeroes is an empty map. Writers exclude each other by their own means. */
struct markpool_codemap {
	struct markpool_code objects[MARKPOOL_MAX_OBJECTS];
	__u32 row_hints[MARKPOOL_ROW_HINTS];
	__u16 object_hints[MARKPOOL_OBJECT_HINTS];
	__u32 nr_objects;
};

/* Whether a map can hold @object: a frame has 40 bits for its addresses. */
static inline int markpool_object_fits(const struct markpool_object *object)
{
	return object->length && !(object->length >> 32) &&
	       !(object->vaddr >> 40) &&
	       !((object->vaddr + object->length) >> 40);
}

/* Appends @object, not yet loaded. @rows must last as long as the map. */
static inline void markpool_codemap_add(struct markpool_codemap *map,
					const struct markpool_object *object,
					const struct markpool_row *rows,
					__u32 nr_rows)
{
	struct markpool_code *code = &map->objects[map->nr_objects];

	code->frame = MARKPOOL_CODE(map->nr_objects, object->vaddr);
	code->rows = rows;
	code->nr_rows = nr_rows;
	code->length = object->length;
	__atomic_store_n(&map->nr_objects, map->nr_objects + 1,
			 __ATOMIC_RELEASE);
}

static inline void markpool_codemap_place(struct markpool_codemap *map,
					  __u32 index, __u64 start)
{
	__atomic_store_n(&map->objects[index].start, start, __ATOMIC_RELEASE);
}

MARKPOOL_INLINE int markpool_code_holds(const struct markpool_code *code,
					__u64 pc, __u64 *offset)
{
	__u64 start = __atomic_load_n(&code->start, __ATOMIC_ACQUIRE);

	*offset = pc - start;
	return start && *offset < code->length;
}

MARKPOOL_INLINE const struct markpool_code *
markpool_codemap_object(struct markpool_codemap *map, __u64 pc, __u64 *offset,
			int *budget)
{
	/* The code of two objects is seldom within 16 KiB. */
	__u16 *hint = &map->object_hints[(pc >> 14) % MARKPOOL_OBJECT_HINTS];
	const struct markpool_code *code =
		&map->objects[__atomic_load_n(hint, __ATOMIC_RELAXED)];
	__u32 count;

	if (__builtin_expect(markpool_code_holds(code, pc, offset), 1))
		return code;
	count = __atomic_load_n(&map->nr_objects, __ATOMIC_ACQUIRE);
	for (__u32 i = 0; i < count && --*budget >= 0; i++) {
		if (markpool_code_holds(&map->objects[i], pc, offset)) {
			__atomic_store_n(hint, i, __ATOMIC_RELAXED);
			return &map->objects[i];
		}
	}
	return NULL;
}

MARKPOOL_INLINE const struct markpool_row *
markpool_code_row(const struct markpool_code *code, __u32 offset, __u32 *hint)
{
	const struct markpool_row *rows = code->rows;
	__u32 row = __atomic_load_n(hint, __ATOMIC_RELAXED);
	__u32 count = code->nr_rows;

	if (__builtin_expect(row + 1 < count && rows[row].start <= offset &&
				     offset < rows[row + 1].start,
			     1))
		return &rows[row];
	if (!count || offset < rows[0].start)
		return NULL;
	for (row = 0; count > 1; count -= count / 2)
		if (rows[row + count / 2].start <= offset)
			row += count / 2;
	__atomic_store_n(hint, row, __ATOMIC_RELAXED);
	return &rows[row];
}

/* Sets @frame to the tree's frame for @pc. Returns its row, or NULL. */
MARKPOOL_INLINE const struct markpool_row *
markpool_codemap_find(struct markpool_codemap *map, __u64 pc, __u64 *frame,
		      int *budget)
{
	const struct markpool_code *code;
	__u64 offset;

	code = markpool_codemap_object(map, pc, &offset, budget);
	if (!code) {
		*frame = MARKPOOL_FRAME(MARKPOOL_KIND_ADDRESS, pc);
		return NULL;
	}
	*frame = code->frame + offset;
	/* Neighbouring addresses mostly have one row, so they share a hint. */
	return markpool_code_row(code, offset,
				 &map->row_hints[pc / 16 % MARKPOOL_ROW_HINTS]);
}

#endif /* MARKPOOL_CODEMAP_H */
