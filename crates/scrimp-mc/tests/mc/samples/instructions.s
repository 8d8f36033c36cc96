# Pseudo-instructions, symbolic operands, explicit compressed forms and `.insn`.
start:
	nop; mv a0, a1; not a0, a1; neg a0, a1; seqz a0, a1; snez a0, a1; sltz a0, a1; sgtz a0, a1
	sgt a0, a1, a2; sgtu a0, a1, a2; sext.b a0, a1; sext.h a0, a1; zext.b a0, a1; zext.h a0, a1
	beqz a0, start; bnez t0, start; blez a0, start; bgez a0, start; bltz a0, start; bgtz a0, start
	bgt a0, a1, start; ble a0, a1, start; bgtu a0, a1, start; bleu a0, a1, start
	beq a0, a1, ext; beqz a0, ext; jal ext; jal t0, start; jal start; j .+6; j .
	jr a0; jr 4(a0); jr a0, 4; jalr a0; jalr 4(a0); jalr a0, 4; jalr a1, a0; jalr a1, 4(a0); jalr a1, a0, 4
	and a0, a0, 0xfffffff0; or a0, a1, 1; xor a0, a1, 1; sll a0, a1, 1; srl a0, a1, 1; sra a0, a1, 1
	slt a0, a1, 1; sltu a0, a1, 1; ADDI x10, fp, 'a'
	fence; fence rw, w; fence.i; fence.tso; ecall; ebreak; unimp; sret; sfence.vma; sfence.vma a0
	rdcycle a0; rdtimeh a0; rdinstret a0; csrc mie, a0; csrwi mscratch, 31; csrrw a0, mepc, 5
	lr.w.aq a0, (a1); sc.w.rl a0, a2, 0(a1); amoswap.w.aqrl a0, a2, (a1)
	frcsr a0; fscsr a0; fscsr a0, a1; frrm a0; fsrm a0; fsrmi 2; frflags a0; fsflags a0, a1
	fmv.s fa0, fa1; fneg.s f0, f1; fabs.s fa0, fa1; fgt.s a0, fa0, fa1; fcvt.w.s a0, fa0, rtz
	lui a0, %hi(ext_data + 0x900); addi a0, a0, %lo(ext_data + 0x900)
	lw a1, %lo(word)(a0); sb a1, %lo(word+1)(a0)
	lui a0, %hi(0x12345fff); addi a0, a0, %lo(0x12345fff)
1:	auipc a0, %pcrel_hi(word); lw a1, %pcrel_lo(1b)(a0); sw a1, %pcrel_lo(1b)(a0)
	lla a0, start; lw a0, word; sh a0, word, t0; flw fa0, word, t0; la a0, 100
	.option push
	.option pic
	la a0, ext_data
	.option pop
	lui a0, %tprel_hi(local); add a0, a0, tp, %tprel_add(local); lw a0, %tprel_lo(local)(a0)
	call ext@plt; jump far_ext, t2; tail start
	.option push
	.option rvc
	c.nop; c.addi a0, -32; c.li a0, 31; c.lui a0, 0xfffe0; c.mv a0, a1; c.add a0, a1; c.addi16sp sp, 16
	c.addi4spn a0, sp, 1020; c.lw a0, 4(a1); c.sw a0, (a1); c.lwsp ra, 252(sp); c.swsp ra, 0(sp)
	c.slli a0, 31; c.srai a0, 1; c.andi a0, -1; c.sub a0, a1; c.jr a0; c.jalr a0; c.ebreak
2:	c.beqz a0, 2b; c.j 2b; c.jal 2b; c.j .+4; c.bnez a0, .+4; beqz a0, .+8
	.insn cr 2, 8, a0, a1; .insn ci 1, 0, a0, -13; .insn ciw 0, 0, a0, 13; .insn css 2, 6, a0, 13
	.insn cl 0, 2, a0, 13(a1); .insn cs 0, 6, a0, 13(a1); .insn ca 1, 0x23, 3, a0, a1; .insn 0x4501
	.option arch, +zbb, +zcb
	andn a0, a1, a2; ror a0, a1, 3; c.zext.h a0; c.not a0; c.zext.b a0; c.lbu a0, 3(a1); c.mul a0, a1
	.option arch, rv32i_zcmp
	cm.push {ra, s0-s2}, -32; cm.popret {x1, x8-x9, x18-x27}, 64; cm.mvsa01 s0, s7; c.nop
	.option pop
	.insn r 0x33, 0, 0, a0, a1, a2; .insn r CUSTOM_0, 7, 127, x0, a1, a2; .insn r4 MADD, 0, 0, fa0, fa1, fa2, fa3
	.insn i OP_IMM, 0, a0, a1, -1; .insn i LOAD, 2, a0, 4(a1); .insn s STORE, 2, a0, -4(a1)
	.insn u LUI, a0, %hi(ext_data); .insn i OP_IMM, 0, a0, a0, %lo(ext_data)
	.insn b BRANCH, 4, a0, a1, start; .insn j JAL, t0, start; .insn 4, 0x00000013

	.data
word:	.word 1
	.section .tdata, "awT", @progbits
	.word 0
local:	.word 2
