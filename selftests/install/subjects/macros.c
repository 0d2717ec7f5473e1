// SPDX-License-Identifier: GPL-2.0-only
/* Uses each public macro, as C and as C++, for compilers to find fault with. */
#include <mark.h>
#include <mark/repr.h>
#include <mark/rt.h>

MARK_CONFIG(.heap_size = 1 << 20, .late = MARK_LATE_REPORT);
MARK_DECLARE_EXCEPTION(jammed);
MARK_DEFINE_EXCEPTION(jammed);

#define MODES(X) X(OFF, 0) X(ON, 3)
MARK_ENUM(mode, MODES);
MARK_RANGE(percent, 0, 100);
MARK_RANGE(huge, 0, UINT64_MAX);
MARK_SIZED_RANGE(offset, -5, 5, 8);
MARK_FIXED(volts, 0.01, -20.0, 20.0);
MARK_FIXED_SMALL(money, 0.01, 0, 1e12, 1, 100);
MARK_PACKED_ARRAY(modes, mode, 4, MARK_LOW_ORDER_FIRST);
MARK_ARRAY(levels, percent, 4, 8, MARK_HIGH_ORDER_FIRST);

#define PLACED(X) X(level, percent, 0, 0, 6) X(fault, bool, 1, 0, 0)
#define PACKED(X) X(gain, float) X(all, modes) X(limit, volts) X(now, mode)
#define ACCESS(X) X(level, MARK_READ_ONLY) X(fault, MARK_WRITE_1_TO_CLEAR)
MARK_RECORD(status, PLACED, 16, MARK_LOW_ORDER_FIRST);
MARK_PACKED_RECORD(setting, PACKED, MARK_LOW_ORDER_FIRST);
MARK_MAPPED(word, uint32_t, 32);
MARK_REGISTER(device, status, 16, ACCESS);
MARK_AT(first_device, device, 0x1000);

static void ignore(void *arg)
{
	(void)arg;
}

void use_pools(struct mark_heap *heap, struct mark_arena *arena);
void use_pools(struct mark_heap *heap, struct mark_arena *arena)
{
	MARK_COLLECTION(plain);
	MARK_COLLECTION(sized, .storage_size = 64, .finalize = ignore);
	struct mark_pool_stats stats;
	int *number;

	MARK_FOR_EACH(number, plain)
		mark_delete(plain, number);
	mark_free(sized, mark_new(sized, int));
	mark_free(heap, mark_try_new(heap, int));
	mark_free_sized(heap, mark_alloc_aligned(heap, 8, 64), 8);
	ignore(mark_alloc(arena, 1));
	ignore(mark_try_alloc(mark_as_pool(arena), 1));
	mark_queue_destroy(mark_queue_create(heap, 1, 1));
	mark_latest_destroy(mark_latest_create(arena, 1));
	mark_pool_stats(heap, &stats);
	if (mark_pool_check(heap) || mark_pool_seal(heap, MARK_SEAL_ALLOC))
		mark_pool_destroy(heap);
}

void use_scopes(struct mark_protected *object, const int *ready);
void use_scopes(struct mark_protected *object, const int *ready)
{
	MARK_RT_SCOPE;
	MARK_ALLOW_SCOPE;
	MARK_NO_ALLOC_SCOPE;
	MARK_FRAME;
	MARK_SS_SCOPE;
	MARK_DEFER(ignore, mark_alloca(1));
	MARK_PROTECTED(object);
	MARK_TRY_PROTECTED(object + 1, entered);

	MARK_AWAIT(object, entered);
	ignore(mark_ss_printf("plain"));
	mark_ss_release(mark_ss_mark());
	if (!MARK_AWAIT_UNTIL(object, *ready, 1))
		mark_raise(jammed, "plain");
	if (mark_call_guarded(ignore, mark_ss_alloc(1), NULL))
		mark_raise(jammed, "number %ld", mark_rt_check(ignore, NULL));
#ifndef __cplusplus
	MARK_TRY {
		device_clear_fault(first_device);
	}
	MARK_CATCH(jammed, e) {
	}
	MARK_CATCH_ALL(e) {
	}
	MARK_END;
#endif
}
