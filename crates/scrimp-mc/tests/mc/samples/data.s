# Expressions, data, symbols and sections.
	.equ SIZE, 4 * 3
	count = 1
	.text
begin:	call ext
middle:	nop
	.p2align 3
end:	ret

	.section .rodata
table:	.byte end - middle, 255, -128, 'x', '\n', '#'
	.2byte end - begin, (1 << 15) | 3
	.word begin, end + 4, end - ., ext_data - 8
	.quad 0x123456789abcdef0, -1
	.word 1 + 2 * 3, 1 | 2 + 4, 7 & ~2 ^ 1, -7 / 2, -7 % 2, 1 < 2, 1 == 2, !0, !5, 3 && 0, 3 || 0, 0b101, 017, 6 ! 1
	.word 1 << 2 + 1, (-1 >> 60), 2 >= 2, 1 != 1, 10UL
	.word (table_end - table) / 4, LATER * 2, (table_end - table) >> 1
	.word count
	.set count, count + 1
	.word count
	.ascii "a;b#c//d", "\t\"\\\101\x41"
	.asciz "one", "two"
	.balign 8, 0xee
	.float 1.5, -0.1
	.double 1e100
	.uleb128 0, 127, 128, 624485, far - table
	.sleb128 -1, 63, 64, -65, table - far
	.zero 3
	.space SIZE, 7
	.fill 2, 2, 0x1234
	.p2align 4,, 2
	.space 100
table_end:
	.p2align 8
far:	.equ LATER, 21

	.pushsection .data.first, "aw"
	.type object, @object
	.globl object, inner, absolute
object:	.word 1, 2
	.size object, 8
	.section .data.second, "awG", @progbits, group, comdat
	.byte 3
	.previous
	.byte 4
	.popsection
	.byte 5
	.set absolute, 0x1234
inner:	.space 16 - (. - inner)
	.section .rodata.str1.1, "aMS", @progbits, 1
.Lfirst: .string "shared"
.Lsecond: .string "shared"
	.section .data.first, "aw", @progbits, unique, 1
	.word .Lfirst, .Lsecond + 2, "odd \"name\\", missing
	.weak missing
"odd \"name\\": .byte 6
	.section .rodata.about, "ao", @progbits, begin
	.byte 7
	.comm shared_zeros, 12, 4
	.local private_zeros
	.comm private_zeros, 5, 8
	.bss
	.word 0
zeros:	.skip 9
