/* SPDX-License-Identifier: MIT */
/*
 * The way into and out of a function of --within, on x86-64.
 *
 * A compiler that sees both sides of a call may keep a value in any register
 * that the callee leaves alone, so these keep them all. The file has no note of
 * support for shadow stacks, and so the loader leaves those off.
 */
#include "run/detour.h"

#ifdef __x86_64__

#define SAVED rcx, rdx, rsi, rdi, r8, r9, r10, r11
#define RESTORED r11, r10, r9, r8, rdi, rsi, rdx, rcx

	.text
	/* In one page, so that no fault on the way out is the function's. */
	.balign	512
	.globl	detour_enter
	.hidden	detour_enter
	.type	detour_enter, @function
detour_enter:
	.cfi_startproc
	.cfi_undefined rip
	push	%rax
	mov	self@gottpoff(%rip), %rax
	cmpl	$0, %fs:DETOUR_BYPASS(%rax)
	jne	.Lreturn
	incl	%fs:DETOUR_BYPASS(%rax)
	lea	within_entered(%rip), %rax
	jmp	.Lsave
.Lleave:
	/* From the end of the stub's call back to the stub. */
	subq	$5, (%rsp)
	push	%rax
	mov	self@gottpoff(%rip), %rax
	incl	%fs:DETOUR_BYPASS(%rax)
	lea	within_returned(%rip), %rax
.Lsave:
	push	%rbp
	mov	%rsp, %rbp
	.cfi_remember_state
	.cfi_def_cfa rbp, 24
	.cfi_offset rbp, -24
	.cfi_offset rip, -8
	.irp	register, SAVED
	push	%\register
	.endr
	mov	%rax, %rsi
	lea	16(%rbp), %rdi
	mov	detour_xsave_bytes(%rip), %rax
	test	%rax, %rax
	jz	.Lfxsave

	sub	%rax, %rsp
	and	$-64, %rsp
	xor	%edx, %edx
	.irp	header, 512, 520, 528, 536, 544, 552, 560, 568
	mov	%rdx, \header(%rsp)
	.endr
	mov	$DETOUR_XSAVE_PARTS, %eax
	xsave	(%rsp)
	call	*%rsi
	xor	%edx, %edx
	mov	$DETOUR_XSAVE_PARTS, %eax
	xrstor	(%rsp)
	jmp	.Lrestore
.Lfxsave:
	sub	$512, %rsp
	and	$-16, %rsp
	fxsave	(%rsp)
	call	*%rsi
	fxrstor	(%rsp)
.Lrestore:
	lea	-64(%rbp), %rsp
	.irp	register, RESTORED
	pop	%\register
	.endr
	pop	%rbp
	.cfi_restore_state
	mov	self@gottpoff(%rip), %rax
	decl	%fs:DETOUR_BYPASS(%rax)
.Lreturn:
	pop	%rax
	ret
	.cfi_endproc
	.size	detour_enter, . - detour_enter

/*
 * To an unwinder a stub is two frames that take no stack: the stub, and then its
 * link. libgcc tells frames apart by their CFA and LLVM's libunwind by their stack
 * pointer, and each aborts if it takes a frame that has a personality routine for
 * the one that catches. So the routine is the link's, where both values are
 * made up, and the link's rule puts the stack pointer right again.
 */
	.balign	DETOUR_STUB_BYTES
	.cfi_startproc
	.cfi_def_cfa_offset 2
	/* DW_CFA_val_expression: rip is rip + DETOUR_LINK. */
	.cfi_escape 0x16, 16, 4, 0x80, DETOUR_LINK & 0x7f | 0x80, \
		DETOUR_LINK >> 7 & 0x7f | 0x80, DETOUR_LINK >> 14
	.skip	DETOUR_STUB_BYTES, 0xcc
	.globl	detour_stubs
	.hidden	detour_stubs
detour_stubs:
	.rept	DETOUR_STUBS
	call	.Lleave
	.balign	DETOUR_STUB_BYTES, 0xcc
	.endr
	.cfi_endproc
	.size	detour_stubs, . - detour_stubs

	.cfi_startproc
	.cfi_personality 0x1b, within_unwound
	.cfi_def_cfa_offset 2
	/* DW_CFA_val_expression: rsp is rsp - 2. */
	.cfi_escape 0x16, 7, 2, 0x77, 0x7e
	/* DW_CFA_expression: rip is kept at rip + *rip. */
	.cfi_escape 0x10, 16, 5, 0x80, 0, 0x12, 0x06, 0x22
	.skip	DETOUR_STUB_BYTES, 0xcc
	.set	.Lindex, 0
	.rept	DETOUR_STUBS
	.quad	detour_callers + 8 * .Lindex - .
	.set	.Lindex, .Lindex + 1
	.endr
	.cfi_endproc

	/* A jump, as what dlsym() searches depends on who has called it. */
	.globl	dlsym
	.type	dlsym, @function
dlsym:
	.cfi_startproc
	push	%rdi
	.cfi_adjust_cfa_offset 8
	push	%rsi
	.cfi_adjust_cfa_offset 8
	push	%rax
	.cfi_adjust_cfa_offset 8
	call	within_before_dlsym
	pop	%rsi
	.cfi_adjust_cfa_offset -8
	pop	%rsi
	.cfi_adjust_cfa_offset -8
	pop	%rdi
	.cfi_adjust_cfa_offset -8
	jmp	*%rax
	.cfi_endproc
	.size	dlsym, . - dlsym

#endif /* __x86_64__ */

	.section .note.GNU-stack, "", %progbits
