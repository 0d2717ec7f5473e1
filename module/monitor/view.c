// SPDX-License-Identifier: GPL-2.0-only
/* Reading what a monitored thread keeps in its own memory. */
#include <linux/sched.h>
#include <linux/uaccess.h>
#include <common/allow.h>
#include <common/codemap.h>

#ifdef CONFIG_X86_64
#include <asm/fsgsbase.h>
#endif

#include "view.h"

/**
 * struct user_map - A code map in user memory, which is never written from here
 * @map: The map.
 * @hints: What stands in for its caches.
 * @code: The object of the frame before, which is often that of the next too.
 * @found: The row that was last looked up, and the start of the one after it.
 */
struct user_map {
	const struct markpool_codemap __user *map;
	struct markpool_hints *hints;
	struct markpool_code code;
	struct {
		struct markpool_row row;
		u32 end;
	} found;
};

static __always_inline int find_site(struct user_map *user, u64 pc,
				     struct markpool_site *site, int *budget);

#define MARKPOOL_UNWIND_MAP struct user_map
#define MARKPOOL_UNWIND_FIND find_site
#include "../profile/user_stack.h"

/* A program and the module must agree on these. */
static_assert(sizeof(struct markpool_code) == 32);
static_assert(offsetof(struct markpool_row, start) == 0);
static_assert(offsetof(struct markpool_codemap, object_hints) == 49152);
static_assert(offsetof(struct markpool_codemap, nr_objects) == 53248);
static_assert(offsetof(struct markpool_codemap, objects) == 53256);

/*
 * Copies @bytes, which are 4, 8, 12, 16 or 32. Returns false if it cannot. GCC 12
 * crashes on these jumps in nested loops, which is why some callers are noinline.
 */
static __always_inline bool peek(void *to, const void __user *from,
				 size_t bytes)
{
	const u64 __user *words = from;
	u64 *copy = to;

	if (!user_read_access_begin(from, bytes))
		return false;
	if (bytes >= 8)
		unsafe_get_user(copy[0], &words[0], fault);
	if (bytes >= 16)
		unsafe_get_user(copy[1], &words[1], fault);
	if (bytes == 32) {
		unsafe_get_user(copy[2], &words[2], fault);
		unsafe_get_user(copy[3], &words[3], fault);
	}
	if (bytes % 8)
		unsafe_get_user(*(u32 *)&copy[bytes / 8],
				(const u32 __user *)&words[bytes / 8], fault);
	user_read_access_end();
	return true;
fault:
	user_read_access_end();
	return false;
}

/* This reads the register, which a program can change without a system call. */
static u64 thread_pointer(void)
{
#if defined(CONFIG_X86_64)
	return x86_fsbase_read_cpu();
#elif defined(CONFIG_ARM64)
	return read_sysreg(tpidr_el0);
#else
	return 0;
#endif
}

/*
 * Reads the current thread's local, at @offset from its thread pointer. Returns
 * false if it cannot, or if io_uring made the thread: such a thread has its
 * creator's thread pointer.
 */
bool markpool_local_read(struct markpool_local *local, s64 offset)
{
	return !(current->flags & PF_IO_WORKER) &&
	       peek(local, u64_to_user_ptr(thread_pointer() + offset),
		    sizeof(*local));
}

/* Reads the current process's view. If it cannot, gives zeroes and false. */
bool markpool_view_read(struct markpool_view *view, u64 address)
{
	if (peek(view, u64_to_user_ptr(address), sizeof(*view)))
		return true;
	*view = (struct markpool_view){};
	return false;
}

static __always_inline bool object_holds(const struct user_map *user, u32 index,
					 u64 pc, struct markpool_code *code)
{
	u64 offset;

	return peek(code, &user->map->objects[index], sizeof(*code)) &&
	       markpool_code_holds(code, pc, &offset);
}

static noinline bool search_objects(const struct user_map *user, u64 pc,
				    struct markpool_code *code, int *budget)
{
	u16 *hint = &user->hints->objects[MARKPOOL_HINT(pc)];
	u16 theirs;
	u32 count;

	if (!get_user(theirs, &user->map->object_hints[MARKPOOL_HINT(pc)]) &&
	    theirs < MARKPOOL_MAX_OBJECTS &&
	    object_holds(user, theirs, pc, code)) {
		WRITE_ONCE(*hint, theirs);
		return true;
	}
	if (!peek(&count, &user->map->nr_objects, sizeof(count)))
		return false;
	count = min_t(u32, count, MARKPOOL_MAX_OBJECTS);
	/* A read of user memory costs about four of the kernel's own. */
	for (u32 i = 0; i < count && (*budget -= 4) >= 0; i++) {
		if (object_holds(user, i, pc, code)) {
			WRITE_ONCE(*hint, i);
			return true;
		}
	}
	return false;
}

/* Leaves the object of @pc in @user. */
static __always_inline bool find_object(struct user_map *user, u64 pc,
					int *budget)
{
	struct markpool_code *code = &user->code;
	u16 hint;
	u64 offset;

	if (markpool_code_holds(code, pc, &offset))
		return true;
	hint = READ_ONCE(user->hints->objects[MARKPOOL_HINT(pc)]);
	if (user->map && (object_holds(user, hint, pc, code) ||
			  search_objects(user, pc, code, budget)))
		return true;
	code->start = 0;
	return false;
}

static noinline bool read_row(struct markpool_row *row,
			      const struct markpool_row __user *from)
{
	return peek(row, from, sizeof(*row));
}

static noinline bool search_rows(const struct markpool_row __user *rows,
				 u32 count, u32 offset, u32 *hint,
				 struct markpool_row *found)
{
	u32 low = 0, high = count;

	while (low < high) {
		u32 at = low + (high - low) / 2;
		struct markpool_row row __aligned(8);

		if (!read_row(&row, &rows[at]))
			return false;
		if (row.start <= offset) {
			*found = row;
			low = at + 1;
		} else {
			high = at;
		}
	}
	if (low)
		WRITE_ONCE(*hint, low - 1);
	return low;
}

/* Leaves the row of @pc in @user, which has its object. */
static __always_inline bool find_row(struct user_map *user, u64 pc)
{
	const struct markpool_row __user *rows =
		(__force const struct markpool_row __user *)user->code.rows;
	u32 *hint = &user->hints->rows[pc % MARKPOOL_SITES];
	u32 guess = READ_ONCE(*hint), offset = pc - user->code.start;

	/* A row ends where the next one starts, so one read checks the hint. */
	if (likely(guess + 1ULL < user->code.nr_rows &&
		   peek(&user->found, &rows[guess], sizeof(user->found)) &&
		   user->found.row.start <= offset && offset < user->found.end))
		return true;
	return search_rows(rows, user->code.nr_rows, offset, hint,
			   &user->found.row);
}

/* As markpool_codemap_find(). */
static __always_inline int find_site(struct user_map *user, u64 pc,
				     struct markpool_site *site, int *budget)
{
	const struct markpool_code *code = &user->code;

	if (pc < MARKPOOL_LOWEST_PC || pc > MARKPOOL_HIGHEST_PC)
		return 0;
	*site = (struct markpool_site){
		.pc = pc,
		.frame = MARKPOOL_FRAME(MARKPOOL_KIND_ADDRESS, pc),
	};
	if (!find_object(user, pc, budget))
		return *budget >= 0;

	/* Whatever the map says, the tree gets a frame of the right kind. */
	site->frame = MARKPOOL_FRAME(MARKPOOL_KIND_CODE,
				     code->frame + (pc - code->start));
	if (find_row(user, pc)) {
		site->rule = user->found.row.rule;
		site->fp = user->found.row.fp;
		site->aux = user->found.row.aux;
	}
	return 1;
}

/*
 * Unwinds the current thread by its own code map, as markpool_unwind() does.
 * @max is at least 2.
 */
unsigned int markpool_view_unwind(const struct markpool_view *view,
				  struct markpool_hints *hints, u64 *frames,
				  unsigned int max)
{
	struct user_map user = { .map = u64_to_user_ptr(view->codemap),
				 .hints = hints };
	struct markpool_cursor cursor = markpool_user_cursor();

	return markpool_unwind(&user, &cursor, frames, max);
}

static inline int markpool_range_read(const struct markpool_view *view,
				      u32 index, struct markpool_range *range)
{
	const struct markpool_range __user *ranges =
		u64_to_user_ptr(view->ranges);

	return peek(range, &ranges[index], sizeof(*range));
}

/*
 * Whether a stack passes through a range that allows events of @kind. A range
 * that cannot be read allows nothing.
 */
bool markpool_view_allows(const struct markpool_view *view, const u64 *frames,
			  unsigned int depth, enum markpool_event_kind kind)
{
	return markpool_stack_allows(view, frames, depth, kind);
}
