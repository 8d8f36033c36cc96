ENTRY(reset) /* *(.text.comment) */ GROUP(-lc AS_NEEDED(extra.a)) SEARCH_DIR("my libs") OUTPUT(image) STARTUP(crt0.o)
# a comment
MEMORY { ram (rwx) : ORIGIN = 0, LENGTH = 4K }
stack=top-4; PROVIDE(handler = fallback);
SECTIONS {
  .fast ALIGN(4) : AT(0) { . += 4; KEEP(*(SORT_BY_NAME(.text.irq_*))) LONG(0) *(.rodata..Lswitch.*) } > ram =0xff
  OVERLAY : { .one { *(.text.[^a-y]q?) } }
  .text : { HIDDEN(mark = .); *libslow.a:*(.text.slow) *(EXCLUDE_FILE(*boot.o) .text .text.*) }
  .rodata : { EXCLUDE_FILE(a.o) INPUT_SECTION_FLAGS(SHF_ALLOC) *(.rodata*) } .data : { KEEP(*(.data .data.*)) }
  /DISCARD/ : { *(.text.*a*a*late) }
}
