// SPDX-License-Identifier: MIT
/* The module's unwinder, run on the calling thread's own stack. */
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static void forget_blocks(void);

#define MARKPOOL_UNWIND_GUESS forget_blocks
#include <common/unwind.h>

#include "unwind/objects.h"
#include "unwind/unwind.h"

/* No page is smaller than this, so a block is readable if one byte of it is. */
#define BLOCK 4096
#define KNOWN_BLOCKS 8

/* How far a stack is followed, which bounds the time that it takes. */
#define DEEPEST 4096
/* With less room than this, the innermost frames get all of it. */
#define ROOM_FOR_BOTH_ENDS 16

#define CUT MARKPOOL_FRAME(MARKPOOL_KIND_CUT, 0)

_Atomic bool mark_sandboxed;

/* The last byte of blocks that this thread has found readable. */
static MARK_TLS uint64_t known[KNOWN_BLOCKS];

static MARK_TLS uintptr_t stack_low, stack_high;

/*
 * A known block may have been unmapped since. Tables lead only to live frames,
 * but what is taken for a frame pointer may be any old pointer.
 */
static void forget_blocks(void)
{
	memset(known, 0, sizeof(known));
}

void mark_backtrace_bounds(const void *low, const void *high)
{
	/* A signal handler must not see one bound without the other. */
	stack_high = 0;
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	stack_low = (uintptr_t)low;
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	stack_high = (uintptr_t)high;
}

/*
 * Whether @address can be read. The kernel copies the new mask before it
 * rejects the invalid operation, so the errno is EINVAL if so, and EFAULT if
 * not.
 */
static bool probe(uint64_t address)
{
	int saved = errno;
	bool readable = address &&
			syscall(SYS_rt_sigprocmask, -1, address, NULL, 8) &&
			errno == EINVAL;

	errno = saved;
	return readable;
}

static MARK_COLD bool is_readable(uint64_t address)
{
	uintptr_t here = (uintptr_t)__builtin_frame_address(0);

	if (stack_low <= here && here <= address && address < stack_high &&
	    stack_high - address >= sizeof(__u64))
		return true;
	return !mark_sandboxed && probe(address);
}

static inline __attribute__((no_sanitize("address", "thread", "alignment"))) int
markpool_stack_read(__u64 address, __u64 *word)
{
	uint64_t *block = &known[address / BLOCK % KNOWN_BLOCKS];

	/* A word that straddles two blocks never matches. */
	if (mark_unlikely(*block != ((address + 7) | (BLOCK - 1)))) {
		if (!is_readable(address))
			return 0;
		*block = address | (BLOCK - 1);
	}
	*word = *(const __u64 *)(uintptr_t)address;
	return 1;
}

MARK_INLINE void capture(struct markpool_cursor *at)
{
#if defined(__x86_64__)
	asm volatile("mov %%rsp, %1; mov %%rbp, %2; mov %%rbx, %3\n"
		     "lea 0(%%rip), %0"
		     : "=a"(at->pc), "=c"(at->sp), "=d"(at->fp.value),
		       "=S"(at->aux.value));
#elif defined(__aarch64__)
	asm volatile("mov %1, sp; mov %2, x29; adr %0, ."
		     : "=&r"(at->pc), "=&r"(at->sp), "=&r"(at->fp.value));
#else
	at->pc = (uintptr_t)__builtin_return_address(0);
#endif
}

/* Drops the frames that are inside the one that @from returns to. */
static unsigned int trim(struct markpool_codemap *map, __u64 *frames,
			 unsigned int depth, const void *from)
{
	int budget = MARKPOOL_MAX_OBJECTS;
	struct markpool_site first;

	if (!markpool_codemap_find(map, (uintptr_t)from - 1, &first, &budget))
		return 0;
	for (unsigned int i = 1; i < depth; i++) {
		if (frames[i] == first.frame) {
			memmove(frames, frames + i,
				(depth - i) * sizeof(*frames));
			return depth - i;
		}
	}
	return 0;
}

static void reverse(__u64 *first, __u64 *end)
{
	for (; first < --end; first++) {
		__u64 frame = *first;

		*first = *end;
		*end = frame;
	}
}

/*
 * Returns the frame at @at, or CUT, and moves @at to its caller. Sets @last if
 * no frame is to follow.
 */
static __u64 next_frame(struct markpool_codemap *map,
			struct markpool_cursor *at, int *budget, bool *last)
{
	struct markpool_site site;

	*last = !markpool_locate(map, at, &site, budget);
	if (*last)
		return CUT;
	if (!markpool_step(map, at, &site, budget)) {
		*last = (__u8)site.rule == MARKPOOL_RULE_END;
		*at = (struct markpool_cursor){ 0 };
	}
	return site.frame;
}

/*
 * Follows the stack at @at again, when it has filled all @max of @frames. Their
 * second half is a ring, which ends up with the outermost. Returns the depth.
 */
static __attribute__((noinline)) unsigned int
keep_both_ends(struct markpool_codemap *map, struct markpool_cursor at,
	       __u64 *frames, unsigned int max)
{
	int budget = MARKPOOL_SEARCHES_PER_FRAME * (int)max;
	__u64 *ring = frames + max / 2, *end = frames + max, *next = frames;
	unsigned int depth = 0;

	for (bool last = false; !last;) {
		if (++depth == DEEPEST)
			at = (struct markpool_cursor){ 0 };
		if (next == end)
			next = ring;
		*next++ = next_frame(map, &at, &budget, &last);
	}
	if (depth <= max)
		return depth;
	reverse(ring, next);
	reverse(next, end);
	reverse(ring, end);
	*ring = CUT;
	return max;
}

__attribute__((noinline)) unsigned int
mark_backtrace(__u64 *frames, unsigned int max, const void *from)
{
	struct mark_objects *objects = mark_objects();
	struct markpool_cursor at = { 0 };
	unsigned int depth;
	unsigned int kept = 0;

	if (!objects) {
		frames[0] = CUT;
		return 1;
	}
	capture(&at);
	depth = markpool_unwind(&objects->map, &at, frames, max);
	if (mark_unlikely(depth == max) && max >= ROOM_FOR_BOTH_ENDS)
		depth = keep_both_ends(&objects->map, at, frames, max);
	if (from)
		kept = trim(&objects->map, frames, depth, from);
	if (!kept)
		kept = trim(&objects->map, frames, depth,
			    __builtin_return_address(0));
	return kept ? kept : depth;
}
