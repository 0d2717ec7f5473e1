// SPDX-License-Identifier: MIT
/* alloca, past what its inline code does. */
#include "core/code.h"
#include "task/scratch.h"

_Static_assert(sizeof(struct mark_alloca_owner) <= MARK_OWNER_BYTES,
	       "an owner must fit before its block");

static mark_alloca_hook_fn *failure_hook;

mark_alloca_hook_fn *mark_alloca_set_hook(mark_alloca_hook_fn *hook)
{
	return __atomic_exchange_n(&failure_hook, hook, __ATOMIC_ACQ_REL);
}

static MARK_COLD void *refuse(size_t header, size_t bytes, const char *file,
			      int line)
{
	mark_alloca_hook_fn *hook =
		__atomic_load_n(&failure_hook, __ATOMIC_ACQUIRE);
	size_t used = mark_state.alloca_used;
	const char *hint = "";

	if (hook)
		return hook(bytes);
	if (used && !mark_state.owner)
		hint = " (only MARK_FRAME or -finstrument-functions frees it)";
	mark_scratch_refuse(&mark_alloca_pool, used + header, bytes, hint, file,
			    line);
}

MARK_ABANDONABLE void *mark_alloca_extend(size_t bytes, const char *file,
					  int line)
{
	size_t header = mark_state.calls ? MARK_OWNER_BYTES : 0;
	size_t offset = mark_state.alloca_used;
	void *start = NULL;

	if (bytes <= PTRDIFF_MAX)
		start = mark_scratch_extend(&mark_alloca_pool,
					    &mark_state.alloca_used,
					    header + bytes);
	if (!start)
		return refuse(header, bytes, file, line);
	return header ? mark_alloca_claim(start, offset) : start;
}
