/* SPDX-License-Identifier: MIT */
/* A stub and a struct call for each function of calls.def. See calls.h. */
#include <features.h>

#include "run/intercept/calls.h"

#define TEXT(words) #words

/* The offset of that member in a struct call. */
#define DIRECT 8

#if defined(__x86_64__)
#include <cet.h>

#define SINCE(version) TEXT(GLIBC_##version)

	/* The first member of "self" says whether to look closer. */
	.macro stub call
	_CET_ENDBR
	mov	self@gottpoff(%rip), %r11
	cmpq	$0, %fs:(%r11)
	jne	1f
	jmp	*\call + DIRECT(%rip)
	.endm

	.macro detour call
	_CET_ENDBR
	lea	\call(%rip), %r11
	jmp	enter
	.endm

	.macro handled call, handler
	_CET_ENDBR
	lea	\call(%rip), %r8
	jmp	\handler
	.endm

	/* Keeps every register that can hold an argument. */
	.text
	.type enter, %function
enter:
	.cfi_startproc
	sub	$184, %rsp
	.cfi_adjust_cfa_offset 184
	mov	%rdi, 0(%rsp)
	mov	%rsi, 8(%rsp)
	mov	%rdx, 16(%rsp)
	mov	%rcx, 24(%rsp)
	mov	%r8, 32(%rsp)
	mov	%r9, 40(%rsp)
	mov	%rax, 48(%rsp)
	.irp n, 0, 1, 2, 3, 4, 5, 6, 7
	movups	%xmm\n, 56 + 16 * \n(%rsp)
	.endr
	mov	%r11, %rdi
	mov	%rsp, %rsi
	mov	184(%rsp), %rdx
	call	calls_enter
	mov	%rax, %r11
	mov	0(%rsp), %rdi
	mov	8(%rsp), %rsi
	mov	16(%rsp), %rdx
	mov	24(%rsp), %rcx
	mov	32(%rsp), %r8
	mov	40(%rsp), %r9
	mov	48(%rsp), %rax
	.irp n, 0, 1, 2, 3, 4, 5, 6, 7
	movups	56 + 16 * \n(%rsp), %xmm\n
	.endr
	add	$184, %rsp
	.cfi_adjust_cfa_offset -184
	test	%r11, %r11
	jz	1f
	jmp	*%r11
1:	mov	%rdi, %rax
	ret
	.cfi_endproc
	.size enter, . - enter

#elif defined(__aarch64__)

/* Its libc began after these versions. */
#define SINCE(version) ""
#define BTI_C hint 34

	.macro stub call
	BTI_C
	mrs	x16, tpidr_el0
	adrp	x17, :gottprel:self
	ldr	x17, [x17, #:gottprel_lo12:self]
	ldr	x16, [x16, x17]
	cbnz	x16, 1f
	adrp	x16, \call + DIRECT
	ldr	x16, [x16, #:lo12:\call + DIRECT]
	br	x16
	.endm

	.macro detour call
	BTI_C
	adrp	x9, \call
	add	x9, x9, #:lo12:\call
	b	enter
	.endm

	.macro handled call, handler
	BTI_C
	adrp	x4, \call
	add	x4, x4, #:lo12:\call
	b	\handler
	.endm

	.text
	.p2align 2
	.type enter, %function
enter:
	.cfi_startproc
	stp	x29, x30, [sp, #-208]!
	.cfi_adjust_cfa_offset 208
	.cfi_rel_offset x29, 0
	.cfi_rel_offset x30, 8
	mov	x29, sp
	stp	x0, x1, [sp, #16]
	stp	x2, x3, [sp, #32]
	stp	x4, x5, [sp, #48]
	stp	x6, x7, [sp, #64]
	stp	q0, q1, [sp, #80]
	stp	q2, q3, [sp, #112]
	stp	q4, q5, [sp, #144]
	stp	q6, q7, [sp, #176]
	mov	x0, x9
	add	x1, sp, #16
	mov	x2, x30
	bl	calls_enter
	mov	x16, x0
	ldp	x0, x1, [sp, #16]
	ldp	x2, x3, [sp, #32]
	ldp	x4, x5, [sp, #48]
	ldp	x6, x7, [sp, #64]
	ldp	q0, q1, [sp, #80]
	ldp	q2, q3, [sp, #112]
	ldp	q4, q5, [sp, #144]
	ldp	q6, q7, [sp, #176]
	ldp	x29, x30, [sp], #208
	.cfi_adjust_cfa_offset -208
	.cfi_restore x29
	.cfi_restore x30
	cbz	x16, 1f
	br	x16
1:	ret
	.cfi_endproc
	.size enter, . - enter

#else
#error "markpool supports x86-64 and arm64"
#endif

	.macro row name, kind, handler, how, version
	.text
	.p2align 4
	.ifc \handler, in_c
	.globl calls_\name
	.hidden calls_\name
	.set calls_\name, .Lcall_\name
	.cfi_startproc
1:	detour	.Lcall_\name
	.cfi_endproc
	.else
	.globl \name
	.type \name, %function
	.ifnc "\version", ""
	.symver \name, \name@@@\version
	.endif
\name:
	.cfi_startproc
	.ifc \handler, none
	stub	.Lcall_\name
	.else
	.ifnc \handler, always
	handled	.Lcall_\name, \handler
	.endif
	.endif
1:	detour	.Lcall_\name
	.cfi_endproc
	.size \name, . - \name
	.endif

	.section .rodata
2:	.asciz "\name"
3:	.asciz "\version"

	.data
.Lcall_\name:
	.quad 1b, 1b, 2b, 3b
	.byte \kind, \how, 0
	.p2align 3
	.endm

#define HANDLE(name, kind, handler, how, ...) \
	row name, kind, handler, how, __VA_ARGS__
#define SYSCALL(name, ...) HANDLE(name, CALL_SYSCALL, none, 0, __VA_ARGS__)
#define WAIT(name, ...) HANDLE(name, CALL_WAIT, none, 0, __VA_ARGS__)
#define LOCK(name, ...) HANDLE(name, CALL_LOCK, none, 0, __VA_ARGS__)
#define UNLOCK(name, ...) HANDLE(name, CALL_UNLOCK, none, 0, __VA_ARGS__)

	.data
	.p2align 3
	.globl calls_first, calls_end
	.hidden calls_first, calls_end
calls_first:
#include "run/intercept/calls.def"
calls_end:

	.section .note.GNU-stack, "", %progbits
