/* The sizes are the CH32V003's, and the addresses QEMU's. The chip has its flash at 0 and its RAM at 0x20000000. */
MEMORY {
  FLASH (rx) : ORIGIN = 0x80000000, LENGTH = 16K
  RAM (rw) : ORIGIN = 0x80100000, LENGTH = 2K
}
ENTRY(reset)

SECTIONS {
  .text : { KEEP(*(.reset)) *(.text .text.*) } > FLASH
  .rodata : { *(.rodata .rodata.* .srodata .srodata.*) . = ALIGN(4); } > FLASH
  .data : ALIGN(4) { data_start = .; *(.sdata .sdata.* .data .data.*) . = ALIGN(4); data_end = .; } > RAM AT > FLASH
  .bss (NOLOAD) : ALIGN(4) { bss_start = .; *(.sbss .sbss.* .bss .bss.* COMMON) . = ALIGN(4); bss_end = .; } > RAM

  data_source = LOADADDR(.data);
  stack_top = ORIGIN(RAM) + LENGTH(RAM);
  /* All of the RAM is within reach of gp. */
  __global_pointer$ = data_start + 0x400;
}
