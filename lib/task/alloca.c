// SPDX-License-Identifier: MIT
/* alloca, past what its inline code does. The compat header frees by owner. */
#include "core/code.h"
#include "task/scratch.h"

#define OWNER_BYTES 32

_Static_assert(sizeof(struct mark_alloca_owner) <= OWNER_BYTES &&
		       OWNER_BYTES % MARK_ALIGN == 0,
	       "blocks must follow their owner, aligned");

static mark_alloca_hook_fn *failure_hook;

mark_alloca_hook_fn *mark_alloca_set_hook(mark_alloca_hook_fn *hook)
{
	return __atomic_exchange_n(&failure_hook, hook, __ATOMIC_ACQ_REL);
}

static MARK_COLD void *refuse(size_t bytes, const char *file, int line)
{
	mark_alloca_hook_fn *hook =
		__atomic_load_n(&failure_hook, __ATOMIC_ACQUIRE);
	size_t header = mark_state.calls ? OWNER_BYTES : 0;
	size_t used = mark_state.alloca_used;
	const char *hint = "";

	if (hook)
		return hook(bytes);
	if (used && !mark_state.owner)
		hint = " (only MARK_FRAME or -finstrument-functions frees it)";
	mark_scratch_refuse(&mark_alloca_pool, used + header, bytes, hint, file,
			    line);
}

/* Makes the current call the owner of all from @start on. */
MARK_UNTRACED void *claim(char *start, size_t used_before)
{
	struct mark_alloca_owner *owner = (struct mark_alloca_owner *)start;

	mark_barrier();
	owner->outer = mark_state.owner;
	owner->calls = mark_state.calls;
	owner->alloca_used = used_before;
	mark_state.owner = owner;
	mark_barrier();
	mark_state.calls = 0;
	return start + OWNER_BYTES;
}

static MARK_ABANDONABLE __attribute__((noinline)) void *
extend(size_t bytes, const char *file, int line)
{
	size_t header = mark_state.calls ? OWNER_BYTES : 0;
	size_t used = mark_state.alloca_used;
	char *start = NULL;

	if (bytes <= PTRDIFF_MAX)
		start = mark_scratch_extend(&mark_alloca_pool,
					    &mark_state.alloca_used,
					    header + bytes);
	if (!start)
		return refuse(bytes, file, line);
	return header ? claim(start, used) : start;
}

MARK_ABANDONABLE void *mark_alloca_call(size_t bytes, const char *file,
					int line)
{
	const struct mark_scratch *pool = &mark_alloca_pool;
	size_t *used = &mark_state.alloca_used;
	size_t before = *used;

	if (!mark_scratch_fits(pool, before, bytes))
		return extend(bytes, file, line);
	if (!mark_state.calls)
		return mark_scratch_take(pool, used, bytes);
	if (!mark_scratch_fits(pool, before, OWNER_BYTES + bytes))
		return extend(bytes, file, line);
	return claim(mark_scratch_take(pool, used, OWNER_BYTES + bytes),
		     before);
}
