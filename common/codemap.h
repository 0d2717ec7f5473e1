/* SPDX-License-Identifier: (GPL-2.0-only WITH Linux-syscall-note) OR MIT */
/*
 * The code map: from an address to its object and its row of the unwind table.
 *
 * Objects are only ever added, and loading or unloading one is a single store,
 * so readers need no lock. Most of a stack is calls that earlier stacks had too,
 * so a cache of sites stands before the tables.
 */
#ifndef MARKPOOL_CODEMAP_H
#define MARKPOOL_CODEMAP_H

#include <linux/markpool_profile.h>

#ifndef __KERNEL__
#include <stddef.h>
#endif

#define MARKPOOL_INLINE static inline __attribute__((__always_inline__))

#define MARKPOOL_OBJECT_HINTS 2048
#define MARKPOOL_SITES 2048

/* A site has this address while it is being written. No lookup asks for it. */
#define MARKPOOL_SITE_BUSY 1

/* User code can lie only between these two addresses. */
#define MARKPOOL_LOWEST_PC 4096ULL
#define MARKPOOL_HIGHEST_PC ((1ULL << 56) - 1)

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

/**
 * struct markpool_site - What is known of one address
 * @pc: The address, or 0. In the cache it guards the rest as a sequence count
 *	would: a reader looks at it before and after.
 * @frame: The tree's frame for it.
 * @rule: As its struct markpool_row has it, like the next two.
 * @fp: Where the caller's frame pointer is.
 * @aux: Where its auxiliary register is.
 */
struct markpool_site {
	__u64 pc;
	__u64 frame;
	__u32 rule;
	__s16 fp;
	__s16 aux;
};

/*
 * All zeroes is an empty map. Writers exclude each other by their own means. A
 * monitor reads all but the sites from user memory, so the layout is ABI.
 */
struct markpool_codemap {
	struct markpool_site sites[MARKPOOL_SITES];
	__u16 object_hints[MARKPOOL_OBJECT_HINTS];
	__u32 nr_objects;
	/* Beyond the first, only those that are counted need be in memory. */
	struct markpool_code objects[MARKPOOL_MAX_OBJECTS];
};

#define MARKPOOL_LOAD(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)
#define MARKPOOL_STORE(place, value) \
	__atomic_store_n(&(place), value, __ATOMIC_RELEASE)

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
	MARKPOOL_STORE(map->nr_objects, map->nr_objects + 1);
}

static inline int markpool_site_swap(struct markpool_site *site, __u64 old,
				     __u64 pc)
{
	return __atomic_compare_exchange_n(&site->pc, &old, pc, 0,
					   __ATOMIC_ACQ_REL, __ATOMIC_RELAXED);
}

/* One hint serves 16 KiB, which seldom holds the code of two objects. */
#define MARKPOOL_HINT(pc) (((pc) >> 14) % MARKPOOL_OBJECT_HINTS)

/*
 * Says that an object's code is now at @start, or is unloaded if that is 0, and
 * drops its cached sites. No valid stack passes through an object that is being
 * unloaded, so no reader caches them again meanwhile.
 */
static inline void markpool_codemap_place(struct markpool_codemap *map,
					  __u32 index, __u64 start)
{
	struct markpool_code *code = &map->objects[index];
	__u64 old = code->start;

	MARKPOOL_STORE(code->start, start);
	/* Without a hint, a search would come to the newest object last. */
	if (start)
		MARKPOOL_STORE(map->object_hints[MARKPOOL_HINT(start)], index);
	for (int i = 0; old && i < MARKPOOL_SITES; i++) {
		__u64 pc = MARKPOOL_LOAD(map->sites[i].pc);

		if (pc >= MARKPOOL_LOWEST_PC && pc - old < code->length)
			markpool_site_swap(&map->sites[i], pc, 0);
	}
}

static inline int markpool_code_holds(const struct markpool_code *code,
				      __u64 pc, __u64 *offset)
{
	__u64 start = MARKPOOL_LOAD(code->start);

	*offset = pc - start;
	return start && *offset < code->length;
}

static inline const struct markpool_code *
markpool_codemap_object(struct markpool_codemap *map, __u64 pc, __u64 *offset,
			int *budget)
{
	__u16 *hint = &map->object_hints[MARKPOOL_HINT(pc)];
	const struct markpool_code *code = &map->objects[MARKPOOL_LOAD(*hint)];
	__u32 count = MARKPOOL_LOAD(map->nr_objects);

	if (markpool_code_holds(code, pc, offset))
		return code;
	for (__u32 i = 0; i < count && --*budget >= 0; i++) {
		if (markpool_code_holds(&map->objects[i], pc, offset)) {
			MARKPOOL_STORE(*hint, i);
			return &map->objects[i];
		}
	}
	return NULL;
}

static inline const struct markpool_row *
markpool_code_row(const struct markpool_code *code, __u32 offset)
{
	const struct markpool_row *row = code->rows;
	unsigned long count = code->nr_rows;

	if (!count || offset < row->start)
		return NULL;
	for (; count > 1; count -= count / 2)
		if (row[count / 2].start <= offset)
			row += count / 2;
	return row;
}

static inline void markpool_site_store(struct markpool_site *cached,
				       const struct markpool_site *site)
{
	__u64 old = MARKPOOL_LOAD(cached->pc);

	if (old == MARKPOOL_SITE_BUSY ||
	    !markpool_site_swap(cached, old, MARKPOOL_SITE_BUSY))
		return;
	MARKPOOL_STORE(cached->frame, site->frame);
	MARKPOOL_STORE(cached->rule, site->rule);
	MARKPOOL_STORE(cached->fp, site->fp);
	MARKPOOL_STORE(cached->aux, site->aux);
	MARKPOOL_STORE(cached->pc, site->pc);
}

static __attribute__((__noinline__, __unused__)) struct markpool_site
markpool_codemap_search(struct markpool_codemap *map, __u64 pc, int *budget)
{
	struct markpool_site site = { 0 };
	const struct markpool_code *code;
	const struct markpool_row *row;
	__u64 offset;

	if (pc > MARKPOOL_HIGHEST_PC)
		return site;
	code = markpool_codemap_object(map, pc, &offset, budget);
	if (*budget < 0)
		return site;
	site.pc = pc;
	site.frame = code ? code->frame + offset :
			    MARKPOOL_FRAME(MARKPOOL_KIND_ADDRESS, pc);
	row = code ? markpool_code_row(code, offset) : NULL;
	if (row) {
		site.rule = row->rule;
		site.fp = row->fp;
		site.aux = row->aux;
	}
	/* An address in no object is not cached: one may soon be placed there. */
	if (code)
		markpool_site_store(&map->sites[pc % MARKPOOL_SITES], &site);
	return site;
}

/* Returns 0 if @pc cannot be the user's, or if @budget has run out. */
MARKPOOL_INLINE int markpool_codemap_find(struct markpool_codemap *map,
					  __u64 pc, struct markpool_site *site,
					  int *budget)
{
	const struct markpool_site *cached = &map->sites[pc % MARKPOOL_SITES];

	if (pc < MARKPOOL_LOWEST_PC)
		return 0;
	if (__builtin_expect(MARKPOOL_LOAD(cached->pc) == pc, 1)) {
		site->frame = MARKPOOL_LOAD(cached->frame);
		site->rule = MARKPOOL_LOAD(cached->rule);
		site->fp = MARKPOOL_LOAD(cached->fp);
		site->aux = MARKPOOL_LOAD(cached->aux);
		if (__builtin_expect(MARKPOOL_LOAD(cached->pc) == pc, 1))
			return 1;
	}
	*site = markpool_codemap_search(map, pc, budget);
	return site->pc != 0;
}

#endif /* MARKPOOL_CODEMAP_H */
