// SPDX-License-Identifier: MIT
/* The module's unwinder, run on the calling thread's own stack. */
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <common/unwind.h>

#include "unwind/objects.h"
#include "unwind/unwind.h"

/* No page is smaller, so one readable byte vouches for this many. */
#define BLOCK 4096
#define KNOWN_BLOCKS 8

/* The last byte of blocks that this thread has found readable. */
static MARK_TLS uint64_t known[KNOWN_BLOCKS];

/* The kernel reads the mask before it looks at the invalid operation. */
static MARK_COLD bool is_readable(uint64_t address)
{
	int saved = errno;
	bool readable = address &&
			syscall(SYS_rt_sigprocmask, -1, address, NULL, 8) &&
			errno == EINVAL;

	errno = saved;
	return readable;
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

__attribute__((noinline)) unsigned int
mark_backtrace(__u64 *frames, unsigned int max, const void *from)
{
	struct mark_objects *objects = mark_objects();
	struct markpool_cursor at = { 0 };
	unsigned int depth;
	unsigned int kept = 0;

	if (!objects) {
		frames[0] = MARKPOOL_FRAME(MARKPOOL_KIND_CUT, 0);
		return 1;
	}
	capture(&at);
	depth = markpool_unwind(&objects->map, &at, frames, max);
	if (from)
		kept = trim(&objects->map, frames, depth, from);
	if (!kept)
		kept = trim(&objects->map, frames, depth,
			    __builtin_return_address(0));
	return kept ? kept : depth;
}
