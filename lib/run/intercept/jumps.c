// SPDX-License-Identifier: MIT
/*
 * Puts a thread's state back, at a longjmp(), as it was at the setjmp().
 *
 * A jump runs no cleanup. It may leave a block of <mark/rt.h>, or a signal handler
 * that has interrupted this library or the allocator. The state is kept in the
 * padding that a jmp_buf has before its signal mask, which even the short buffer
 * of pthread_cleanup_push() includes.
 */
/* A fortified build would rename the longjmp() that we define. */
#undef _FORTIFY_SOURCE
#include "run/intercept/wrappers.h"

#include <string.h>

#include "run/libc.h"
#include "run/open_calls.h"
#include "run/scopes.h"
#include "run/within.h"

#define PADDING (offsetof(struct __jmp_buf_tag, __mask_was_saved) + sizeof(int))

/* Tells our state from what a setjmp() that we did not see has left there. */
#define MAGIC 0x9d3

/* A depth of this or more is not known exactly, so a jump leaves it as it is. */
#define DEEP 0xff

struct state {
	uint32_t magic : 12;
	uint32_t bypass : 3;
	uint32_t in_allocator : 1;
	uint32_t checked : 8; /* but for the scope of --within */
	uint32_t allowed : 8;
};

_Static_assert(PADDING + sizeof(struct state) ==
		       offsetof(struct __jmp_buf_tag, __saved_mask),
	       "the padding holds the state");

void jumps_mark(struct __jmp_buf_tag *target)
{
	const struct scopes_depth depth = scopes_depth();
	const uint32_t checked = depth.checked - open_calls_any();
	const struct state state = {
		.magic = self.local.bypass < 8 ? MAGIC : 0,
		.bypass = self.local.bypass,
		.in_allocator = self.in_allocator,
		.checked = checked < DEEP ? checked : DEEP,
		.allowed = depth.allowed < DEEP ? depth.allowed : DEEP,
	};

	memcpy((char *)target + PADDING, &state, sizeof(state));
}

static void before_jump(const struct __jmp_buf_tag *target)
{
	struct scopes_depth depth;
	struct state state;
	bool marked;

	memcpy(&state, (const char *)target + PADDING, sizeof(state));
	/* A thread that has given up its slot keeps the bypass for good. */
	marked = state.magic == MAGIC && self.local.slot;
	if (marked) {
		self.local.bypass = state.bypass;
		self.in_allocator = state.in_allocator;
	}
	within_jumping(target);
	if (!marked)
		return;
	depth = scopes_depth();
	if (state.checked != DEEP)
		depth.checked = state.checked + open_calls_any();
	if (state.allowed != DEEP)
		depth.allowed = state.allowed;
	scopes_restore(depth, NULL);
}

#define JUMP(name)                                       \
	EXPORTED void name(sigjmp_buf target, int value) \
	{                                                \
		before_jump(target);                     \
		libc()->name(target, value);             \
		__builtin_unreachable();                 \
	}
JUMP(longjmp)
JUMP(_longjmp)
JUMP(siglongjmp)
JUMP(__longjmp_chk)
