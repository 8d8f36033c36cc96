# Start-up code in the style of firmware runtimes.
	.attribute stack_align, 16
	.section .init, "ax", @progbits
	.global _start
	.type _start, @function
_start:
	.cfi_startproc
	.cfi_undefined ra
	lui ra, %hi(1f); jr %lo(1f)(ra)   // leave the boot alias
1:	csrw mie, 0; csrw mip, zero
	.option push
	.option norelax
	la gp, ext_data
	.option pop
	csrr a0, mhartid /* a comment
	   over two lines */
	bnez a0, park
	la t0, vectors + 1
	csrw mtvec, t0
	csrs 0x804, 3
	csrrci a1, MSTATUS, 1 << 3
	csrw pmpaddr12, a0
	csrr a0, mhpmcounter31h
	li a0, 0x12345678
	li a1, -1
	li a2, 0x80000000
	li a3, ';'
2:	sw zero, (a0)
	add a0, a0, 4
	bltu a0, a1, 2b
	call main
	tail far_ext
park:	wfi
	j park
	.cfi_endproc
	.size _start, . - _start

	.text
	.balign 64
	.option push
	.option norvc
vectors:
	j ext
	.rept 3
	j handler
	.endr
	.org vectors + 32
	.word ext, 0
	.option pop

	.weak handler
	.type handler, %function
	.align 2
handler:
	mret
	.size handler, . - handler
	.globl second
	.set second, handler
	.hidden main
	.globl main
main:
	.cfi_startproc
	addi sp, sp, -16
	.cfi_def_cfa_offset 16
	sw ra, 12(sp)
	.cfi_offset ra, -4
	call ext
	sw s0, (4+4)(sp)
	.cfi_rel_offset s0, 8
	.cfi_remember_state
	.rept 12
	call ext
	.endr
	.cfi_def_cfa s0, 16
	.cfi_register s1, a0
	.cfi_escape 0x00, 0x00
	.fill 100, 4, 0x13
	call ra, ext
	.cfi_restore_state
	.cfi_adjust_cfa_offset -16
	.cfi_restore ra
	.cfi_same_value 8
	.cfi_offset s2, 8
	ret
	.cfi_endproc
