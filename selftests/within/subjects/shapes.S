/* SPDX-License-Identifier: GPL-2.0-only */
/* Functions whose first five bytes are hard to move. shapes.c has their types. */

.macro	function name
	.globl	\name
	.type	\name, @function
\name:	.cfi_startproc
.endm

.macro	end name, alignment=16
	.cfi_endproc
	.size	\name, . - \name
	.balign	\alignment
.endm

	.text
	.balign	16
function shape_empty
	ret
end shape_empty

function shape_relative
	cmpl	$7, seven(%rip)
	sete	%al
	movzbl	%al, %eax
	ret
end shape_relative

function shape_branch
	endbr64
	test	%edi, %edi
	jz	1f
	mov	%edi, %eax
	ret
1:	mov	$9, %eax
	ret
end shape_branch

function shape_long_branch
	test	%edi, %edi
	{disp32} jz shape_relative
	mov	%edi, %eax
	ret
end shape_long_branch

function shape_loop
	xor	%eax, %eax
1:	add	(%rdi), %eax
	add	$4096, %rdi
	dec	%esi
	jnz	1b
	ret
end shape_loop

function shape_call
	push	%rax
	.cfi_adjust_cfa_offset 8
	call	twice
	pop	%rcx
	.cfi_adjust_cfa_offset -8
	inc	%eax
	ret
end shape_call

function shape_indirect
	sub	$8, %rsp
	.cfi_adjust_cfa_offset 8
	call	*%rsi
	pop	%rcx
	.cfi_adjust_cfa_offset -8
	inc	%eax
	ret
end shape_indirect

function shape_tail
	jmp	shape_branch
end shape_tail

/* Returns 0 if a call has left all the registers that it could have changed. */
function keeps_registers
	xor	%edx, %edx
	.irp	name, rax, rcx, rsi, rdi, r8, r9, r10, r11
	mov	$77, %\name
	.endr
	.irp	number, 0, 1, 7, 8, 15
	movq	%rax, %xmm\number
	.endr
	call	shape_empty
	.irp	name, rax, rcx, rsi, rdi, r8, r9, r10, r11
	xor	$77, %\name
	or	%\name, %rdx
	.endr
	.irp	number, 0, 1, 7, 8, 15
	movq	%xmm\number, %rax
	xor	$77, %rax
	or	%rax, %rdx
	.endr
	mov	%rdx, %rax
	ret
end keeps_registers

/* These two cannot be diverted. */
function early_call
	push	%rax
	.cfi_adjust_cfa_offset 8
	call	*%rsi
	pop	%rcx
	.cfi_adjust_cfa_offset -8
	ret
end early_call

function crowded
	ret
end crowded, 1

function twice
	lea	(%rdi,%rdi), %eax
	ret
end twice

	.data
seven:	.long	7
	.section .note.GNU-stack, "", @progbits
