/* SPDX-License-Identifier: (GPL-2.0-only WITH Linux-syscall-note) OR MIT */
/*
 * Recognises a linker's stub, or the padding before a function, by its
 * instructions. Neither has an unwind table.
 *
 * lld and mold describe no PLT in .eh_frame, and on arm64 no linker does. A stub
 * sets up no frame, so following the frame pointer would skip its caller or end
 * the stack. Layouts differ, but all are a few instructions of the same kinds
 * before an indirect jump.
 */
#ifndef MARKPOOL_STUBS_H
#define MARKPOOL_STUBS_H

#include <common/codemap.h>

/* The file that includes this one defines it. Returns 0 if it cannot read. */
static inline int markpool_stack_read(__u64 address, __u64 *word);

#define MARKPOOL_STUB_INSTRUCTIONS 8
#define MARKPOOL_NO_STUB (-1)

/* No compiler or libc aligns a function to more than a cache line. */
#define MARKPOOL_MAX_PADDING 64

/* Eight bytes of code. Those in a page that cannot be read are zeroes. */
static inline __u64 markpool_code_at(__u64 address)
{
	unsigned int shift = address % 8 * 8;
	__u64 low, high;

	if (!markpool_stack_read(address & ~7ULL, &low))
		return 0;
	if (!shift || !markpool_stack_read((address | 7) + 1, &high))
		return low >> shift;
	return low >> shift | high << (64 - shift);
}

#ifdef __aarch64__

/* The bytes of stack that a call takes. */
#define MARKPOOL_CALL_DEPTH 0

/* The length of the NOP at the start of @code, or 0 if there is none. */
static inline int markpool_nop_length(__u64 code)
{
	return (__u32)code == 0xd503201f ? 4 : 0;
}

/* "stp x16, x30, [sp, #-16]!", four instructions before the PLT header's jump. */
#define MARKPOOL_PLT_PUSH 0xa9bf7bf0

/* Whether @code is a hint, or puts an address in x16 or x17. */
static inline int markpool_prepares_jump(__u32 code)
{
	return (code & 0xfffff01f) == 0xd503201f || /* nop, bti, autia1716 */
	       (code & 0x9f00001e) == 0x90000010 || /* adrp */
	       (code & 0xffc0001e) == 0x91000010 || /* add */
	       (code & 0xffc0001e) == 0xf9400010 || /* ldr */
	       (code & 0xff00001e) == 0x58000010; /* ldr, of a literal */
}

/* The bytes of stack that the stub at @pc has taken, or MARKPOOL_NO_STUB. */
static __attribute__((__noinline__, __unused__)) int
markpool_stub_depth(__u64 pc)
{
	for (__u64 at = pc; at - pc < 4ULL * MARKPOOL_STUB_INSTRUCTIONS;
	     at += 4) {
		__u32 code = markpool_code_at(at);

		if ((code & ~0x20) == 0xd61f0200) { /* br x16 or x17 */
			code = markpool_code_at(at - 16);
			return code == MARKPOOL_PLT_PUSH && at - 16 < pc ? 16 :
									   0;
		}
		if (code != MARKPOOL_PLT_PUSH && !markpool_prepares_jump(code))
			break;
	}
	return MARKPOOL_NO_STUB;
}

#else

#define MARKPOOL_CALL_DEPTH 8

/* Each prefix of a long NOP counts as a NOP of one byte. */
static inline int markpool_nop_length(__u64 code)
{
	switch (code & 0xffffff) {
	case 0x001f0f:
		return 3;
	case 0x401f0f:
		return 4;
	case 0x441f0f:
		return 5;
	case 0x801f0f:
		return 7;
	case 0x841f0f:
		return 8;
	}
	return (__u8)code == 0x90 || (__u8)code == 0x66 || (__u8)code == 0x2e;
}

/*
 * Whether @jump, at @pc, is that of the PLT's header. That follows a push of the
 * GOT entry before its own, and the index of the symbol is on the stack too.
 */
static inline int markpool_jumps_to_loader(__u64 pc, __u64 jump)
{
	__u64 push = markpool_code_at(pc - 6);

	return (__u16)push == 0x35ff &&
	       (__u32)(push >> 16) + 2 == (__u32)(jump >> 16);
}

/* The bytes of stack that the stub at @pc has taken, or MARKPOOL_NO_STUB. */
static __attribute__((__noinline__, __unused__)) int
markpool_stub_depth(__u64 pc)
{
	int depth = 8;

	for (int i = 0; i < MARKPOOL_STUB_INSTRUCTIONS; i++) {
		__u64 code = markpool_code_at(pc);

		if ((__u16)code == 0x25ff) { /* jmp *GOT(%rip) */
			depth += markpool_jumps_to_loader(pc, code) ? 16 : 0;
			return depth > 0 ? depth : MARKPOOL_NO_STUB;
		} else if ((__u8)code == 0xe9) { /* jmp */
			pc += 5 + (__s64)(__s32)(code >> 8);
		} else if ((__u32)code == 0xfa1e0ff3) { /* endbr64 */
			pc += 4;
		} else if ((__u16)code == 0xbb41) { /* mov $INDEX, %r11d */
			pc += 6;
		} else if ((__u8)code == 0x68) { /* push $INDEX */
			pc += 5;
			depth -= 8;
		} else if ((__u16)code == 0x5341) { /* push %r11 */
			pc += 2;
			depth -= 8;
		} else if ((__u16)code == 0x35ff) { /* push GOT(%rip) */
			pc += 6;
			depth -= 8;
		} else {
			break;
		}
	}
	return MARKPOOL_NO_STUB;
}

#endif

/* The address of the first instruction from @pc on that is no NOP. */
static inline __u64 markpool_skip_padding(__u64 pc)
{
	__u64 at = pc;

	for (int length = 1; length && at - pc < MARKPOOL_MAX_PADDING;
	     at += length)
		length = markpool_nop_length(markpool_code_at(at));
	return at;
}

#endif /* MARKPOOL_STUBS_H */
