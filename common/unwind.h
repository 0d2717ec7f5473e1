/* SPDX-License-Identifier: (GPL-2.0-only WITH Linux-syscall-note) OR MIT */
/*
 * The stack unwinder: one source for the module, libmark and the fuzz test.
 *
 * It trusts neither the tables nor the stack. Whatever they hold, it reads
 * memory through markpool_stack_read() alone and does bounded work. It takes no
 * lock, so objects may come and go while any number of threads unwind.
 */
#ifndef MARKPOOL_UNWIND_H
#define MARKPOOL_UNWIND_H

#include <common/codemap.h>
#include <common/stubs.h>

/* The includer may name another type of map, and its markpool_codemap_find(). */
#ifndef MARKPOOL_UNWIND_MAP
#define MARKPOOL_UNWIND_MAP struct markpool_codemap
#define MARKPOOL_UNWIND_FIND markpool_codemap_find
#endif

/* It may also define this, to hear that the reads to come rest on a guess. */
#ifndef MARKPOOL_UNWIND_GUESS
#define MARKPOOL_UNWIND_GUESS() ((void)0)
#endif

/* Byte offsets of the registers in a signal frame. */
#ifdef __aarch64__
#define MARKPOOL_HAS_LINK_REGISTER 1
#define MARKPOOL_SIGNAL_SCRATCH(index) ((index) ? 384 : 408)
#define MARKPOOL_SIGNAL_FP 544
#define MARKPOOL_SIGNAL_AUX 552
#define MARKPOOL_SIGNAL_SP 560
#define MARKPOOL_SIGNAL_PC 568
#else
#define MARKPOOL_HAS_LINK_REGISTER 0
#define MARKPOOL_SIGNAL_SCRATCH(index) ((index) ? 56 : 64)
#define MARKPOOL_SIGNAL_FP 120
#define MARKPOOL_SIGNAL_AUX 128
#define MARKPOOL_SIGNAL_SP 160
#define MARKPOOL_SIGNAL_PC 168
#endif

/* "mov x8, #__NR_rt_sigreturn; svc #0", for which arm64 has no table. */
#define MARKPOOL_ARM64_SIGRETURN 0xd4000001d2801168ULL
/* Pointer authentication signs a return address in the bits above these. */
#define MARKPOOL_ARM64_ADDRESS ((1ULL << 48) - 1)

/* How many objects a stack may look at, for each frame that it has room for. */
#define MARKPOOL_SEARCHES_PER_FRAME 64

/* Few frames need a saved register, so it is read only when one does. */
struct markpool_register {
	__u64 value;
	__u64 saved_at;
};

/**
 * struct markpool_cursor - The registers of one frame
 * @pc: The program counter.
 * @sp: The stack pointer.
 * @fp: The frame pointer.
 * @aux: rbx on x86-64; the link register on arm64.
 * @scratch: Those of MARKPOOL_RULE_SCRATCH(), if the frame was interrupted.
 * @returned: 1 if @pc is a return address, 0 if the frame was interrupted.
 * @sp_is_bound: @sp is only a lower bound, as an arm64 frame record gives.
 */
struct markpool_cursor {
	__u64 pc;
	__u64 sp;
	struct markpool_register fp;
	struct markpool_register aux;
	struct markpool_register scratch[MARKPOOL_NR_SCRATCH];
	unsigned int returned;
	unsigned int sp_is_bound;
};

MARKPOOL_INLINE int markpool_register_load(struct markpool_register *reg)
{
	__u64 address = reg->saved_at;

	reg->saved_at = 0;
	return !address || markpool_stack_read(address, &reg->value);
}

MARKPOOL_INLINE int markpool_step_signal(struct markpool_cursor *at)
{
	__u64 frame = at->sp;

	at->fp.saved_at = frame + MARKPOOL_SIGNAL_FP;
	at->aux.saved_at = frame + MARKPOOL_SIGNAL_AUX;
	for (int i = 0; i < MARKPOOL_NR_SCRATCH; i++)
		at->scratch[i].saved_at = frame + MARKPOOL_SIGNAL_SCRATCH(i);
	at->returned = 0;
	return markpool_stack_read(frame + MARKPOOL_SIGNAL_SP, &at->sp) &&
	       markpool_stack_read(frame + MARKPOOL_SIGNAL_PC, &at->pc);
}

MARKPOOL_INLINE int markpool_step_frame_pointer(struct markpool_cursor *at)
{
	__u64 code;

	if (MARKPOOL_HAS_LINK_REGISTER && markpool_stack_read(at->pc, &code) &&
	    code == MARKPOOL_ARM64_SIGRETURN)
		return markpool_step_signal(at);
	if (!markpool_register_load(&at->fp) || at->fp.value < at->sp ||
	    at->fp.value % 8)
		return 0;
	MARKPOOL_UNWIND_GUESS();
	at->fp.saved_at = at->fp.value;
	at->sp = at->fp.value + 16;
	at->returned = 1;
	at->sp_is_bound = MARKPOOL_HAS_LINK_REGISTER;
	return markpool_stack_read(at->fp.value + 8, &at->pc);
}

MARKPOOL_INLINE int markpool_step_detour(struct markpool_cursor *at, __u64 link)
{
	__u64 distance;

	at->returned = 1;
	return markpool_stack_read(link, &distance) &&
	       markpool_stack_read(link + distance, &at->pc);
}

/* Moves to the caller, whose stack pointer is @cfa. */
MARKPOOL_INLINE int markpool_step_to(struct markpool_cursor *at,
				     const struct markpool_site *site,
				     __u64 cfa)
{
	/* Only a leaf that keeps its link register can have no frame. */
	int leaf = MARKPOOL_HAS_LINK_REGISTER && !site->aux;

	if (leaf ? at->returned || cfa < at->sp : cfa <= at->sp)
		return 0;
	if (site->fp)
		at->fp.saved_at = cfa + site->fp * 8LL;
	if (site->aux)
		at->aux.saved_at = cfa + site->aux * 8LL;
	at->sp = cfa;
	at->returned = 1;
	at->sp_is_bound = 0;
	if (!MARKPOOL_HAS_LINK_REGISTER)
		return markpool_stack_read(cfa - 8, &at->pc);
	if (!markpool_register_load(&at->aux))
		return 0;
	at->pc = at->aux.value;
	return 1;
}

MARKPOOL_INLINE int markpool_scratch_cfa(const struct markpool_cursor *at,
					 __u32 offset, __u64 *cfa)
{
	/* Constant indices let the compiler keep the cursor in registers. */
	struct markpool_register base = offset % 8 == 1 ? at->scratch[0] :
							  at->scratch[1];

	if (at->returned || offset % 8 - 1 >= MARKPOOL_NR_SCRATCH ||
	    !markpool_register_load(&base))
		return 0;
	*cfa = base.value + (offset & ~7);
	return 1;
}

/*
 * For code at @pc that no table describes: the bytes of stack that it has taken,
 * if it is a stub or padding; else MARKPOOL_NO_STUB. Padding runs when one
 * function falls through into the next, as glibc's __memcpy_chk() does.
 */
static __attribute__((__noinline__, __unused__)) int
markpool_frameless_depth(MARKPOOL_UNWIND_MAP *map, __u64 pc, int *budget)
{
	__u64 next = markpool_skip_padding(pc);
	struct markpool_site site;

	if (next != pc && MARKPOOL_UNWIND_FIND(map, next, &site, budget) &&
	    site.rule == MARKPOOL_RULE(MARKPOOL_RULE_SP, MARKPOOL_CALL_DEPTH) &&
	    !site.fp && !site.aux)
		return MARKPOOL_CALL_DEPTH;
	return markpool_stub_depth(pc);
}

/* Finds the @site of the frame at @at. Returns as markpool_codemap_find(). */
MARKPOOL_INLINE int markpool_locate(MARKPOOL_UNWIND_MAP *map,
				    struct markpool_cursor *at,
				    struct markpool_site *site, int *budget)
{
	if (MARKPOOL_HAS_LINK_REGISTER && at->returned)
		at->pc &= MARKPOOL_ARM64_ADDRESS;
	/* After a call that never returns, the next address is another function's. */
	return MARKPOOL_UNWIND_FIND(map, at->pc - at->returned, site, budget);
}

/* Moves to the caller by @site's rule. Returns 0 if it cannot. */
MARKPOOL_INLINE int markpool_step(MARKPOOL_UNWIND_MAP *map,
				  struct markpool_cursor *at,
				  const struct markpool_site *site, int *budget)
{
	__u32 offset = site->rule >> 8;
	__u8 rule = site->rule;
	__u64 cfa;
	int depth;

	if (__builtin_expect(rule == MARKPOOL_RULE_SP && !at->sp_is_bound, 1))
		return markpool_step_to(at, site, at->sp + offset);

	switch (rule) {
	case MARKPOOL_RULE_NONE:
		/* Stubs and padding call nothing, so no call returns to them. */
		depth = at->returned ?
				MARKPOOL_NO_STUB :
				markpool_frameless_depth(map, at->pc, budget);
		if (depth == MARKPOOL_NO_STUB)
			return markpool_step_frame_pointer(at);
		cfa = at->sp + depth;
		break;
	case MARKPOOL_RULE_CUT:
		if (!markpool_scratch_cfa(at, offset, &cfa))
			return 0;
		break;
	case MARKPOOL_RULE_SIGNAL:
		return markpool_step_signal(at);
	case MARKPOOL_RULE_DETOUR:
		return markpool_step_detour(at, at->pc + offset);
	case MARKPOOL_RULE_SP:
		/* The frame pointer points at the place where it was saved. */
		if (!site->fp || !markpool_register_load(&at->fp))
			return 0;
		cfa = at->fp.value - site->fp * 8LL;
		break;
	case MARKPOOL_RULE_FP:
		if (!markpool_register_load(&at->fp))
			return 0;
		cfa = at->fp.value + offset;
		break;
	case MARKPOOL_RULE_AUX:
		if (!markpool_register_load(&at->aux))
			return 0;
		cfa = at->aux.value + offset;
		break;
	case MARKPOOL_RULE_REALIGNED:
		if (!markpool_register_load(&at->fp) ||
		    !markpool_stack_read(at->fp.value - offset, &cfa))
			return 0;
		at->fp.saved_at = at->fp.value;
		break;
	case MARKPOOL_RULE_PLT:
		cfa = at->sp + (at->pc % 16 >= offset ? 16 : 8);
		break;
	default:
		return 0;
	}
	return markpool_step_to(at, site, cfa);
}

/*
 * Writes the stack at @start to @frames, innermost first, and returns its
 * depth: from 1 to @max. Unless a table said where it ends, the last frame is
 * MARKPOOL_KIND_CUT.
 */
MARKPOOL_INLINE unsigned int
markpool_unwind(MARKPOOL_UNWIND_MAP *map, const struct markpool_cursor *start,
		__u64 *frames, unsigned int max)
{
	struct markpool_cursor at = *start;
	int budget = MARKPOOL_SEARCHES_PER_FRAME * (int)max;
	__u64 *frame = frames;

	while (frame < frames + max - 1) {
		struct markpool_site site;

		if (!markpool_locate(map, &at, &site, &budget))
			break;
		*frame++ = site.frame;
		if (!markpool_step(map, &at, &site, &budget)) {
			if ((__u8)site.rule == MARKPOOL_RULE_END)
				return frame - frames;
			break;
		}
	}
	*frame++ = MARKPOOL_FRAME(MARKPOOL_KIND_CUT, 0);
	return frame - frames;
}

#endif /* MARKPOOL_UNWIND_H */
