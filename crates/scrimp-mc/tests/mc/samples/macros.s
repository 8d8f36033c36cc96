# Macros, repetitions and conditions.
	.macro save first:req, offset=0, rest:vararg
	sw \first, \offset(sp)
	.ifnb \rest
	.irp reg, \rest
	sw \reg, 0(sp)
	.endr
	.endif
	.endm
	.macro countdown n
	.if \n == 0
	.exitm
	.endif
again\@: addi a0, a0, \n
	bnez a0, again\@
	countdown (\n - 1)
	.endm
	.macro define name value
	.macro get_\name\()_now to
	li \to, \value
	.endm
	.endm

	save ra
	save s0, 4 + 4, s1, s2
	save offset=12, first=s3
	save s4 16
	countdown 3
	define answer 42
	get_answer_now a1
	.purgem save
	.set index, 0
	.rept 3
	.irpc digit, 12
	addi a\digit, zero, index
	.endr
	.set index, index + 1
	.endr
	.rept 0
	.err
	.endr
	.ifdef index
	.ifndef nothing
	nop
	.else
	.error "no"
	.endif
	.elseif 1
	.if broken(
	.endif
	.else
	.err
	.endif
	.ifc a,a
	ebreak
	.endif
1:	.word 1, 2
	.if . - 1b != 8
	.err
	.elseif index > 2
	ecall
	.endif
