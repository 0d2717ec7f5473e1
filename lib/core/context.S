/* SPDX-License-Identifier: MIT */
/*
 * Saving and restoring the registers that a call preserves: the layout is
 * struct mark_context's. Compilers miscompile __builtin_setjmp, and libc's
 * does several times the work.
 */

	/* A try needs mark_unwind(), to which a raise refers only weakly. */
	.globl mark_unwind

	/* The save may be first to touch a new frame, and so overflow the stack. */
	.section mark_abandonable, "ax", %progbits

	.macro function name
	.globl \name
	.type \name, %function
	.p2align 5
\name:
	.cfi_startproc
	.endm

	.macro end name
	.cfi_endproc
	.size \name, . - \name
	.endm

#if defined(__x86_64__)
#include <cet.h>

/* A process has a shadow stack only if all its objects were built for one. */
#if defined(__CET__) && __CET__ & 2
#define SHADOW_STACK 1
#else
#define SHADOW_STACK 0
#endif

function mark_context_save
	_CET_ENDBR
	mov	(%rsp), %rdx
	lea	8(%rsp), %rcx
	mov	%rdx, 0(%rdi)
	mov	%rcx, 8(%rdi)
	mov	%rbx, 16(%rdi)
	mov	%rbp, 24(%rdi)
	mov	%r12, 32(%rdi)
	mov	%r13, 40(%rdi)
	mov	%r14, 48(%rdi)
	mov	%r15, 56(%rdi)
	xor	%eax, %eax
#if SHADOW_STACK
	xor	%edx, %edx
	rdsspq	%rdx			/* does nothing while it is off */
	mov	%rdx, 64(%rdi)
#endif
	ret
end mark_context_save

	.hidden mark_context_restore
function mark_context_restore
	_CET_ENDBR
#if SHADOW_STACK
	/* Pop it up to and including the entry that the save returned by. */
	mov	64(%rdi), %rdx
	test	%rdx, %rdx
	jz	2f
	mov	$1, %eax
1:	incsspq	%rax
	rdsspq	%rcx
	cmp	%rdx, %rcx
	jbe	1b
2:
#endif
	mov	0(%rdi), %rdx
	mov	16(%rdi), %rbx
	mov	24(%rdi), %rbp
	mov	32(%rdi), %r12
	mov	40(%rdi), %r13
	mov	48(%rdi), %r14
	mov	56(%rdi), %r15
	mov	8(%rdi), %rsp
	mov	$1, %eax
	jmp	*%rdx
end mark_context_restore

#elif defined(__aarch64__)

	.macro each_pair op
	\op	x19, x20, [x0, #16]
	\op	x21, x22, [x0, #32]
	\op	x23, x24, [x0, #48]
	\op	x25, x26, [x0, #64]
	\op	x27, x28, [x0, #80]
	\op	d8, d9, [x0, #96]
	\op	d10, d11, [x0, #112]
	\op	d12, d13, [x0, #128]
	\op	d14, d15, [x0, #144]
	\op	x30, x29, [x0]
	.endm

function mark_context_save
	hint	#34			/* bti c */
	each_pair stp
	mov	x1, sp
	str	x1, [x0, #160]
	mov	w0, #0
	ret
end mark_context_save

	.hidden mark_context_restore
function mark_context_restore
	hint	#34
	each_pair ldp
	ldr	x1, [x0, #160]
	mov	sp, x1
	mov	w0, #1
	ret
end mark_context_restore

	/* One object without this note turns branch protection off for all. */
	.section .note.gnu.property, "a"
	.p2align 3
	.long	4, 16, 5		/* name size, data size, PROPERTY_TYPE_0 */
	.asciz	"GNU"
	.long	0xc0000000, 4, 3, 0	/* FEATURE_1_AND: BTI and PAC */

#else
#error "libmark runs on x86-64 and arm64"
#endif

	.section .note.GNU-stack, "", %progbits
