/* QEMU's board has only RAM. Its first part plays the flash. */
MEMORY {
  FLASH (rx) : ORIGIN = 0x80000000, LENGTH = 128K
  RAM (rwx) : ORIGIN = 0x80100000, LENGTH = 32K
}
ENTRY(reset)

SECTIONS {
  .text : {
    KEEP(*(.reset))
    KEEP(*(.vectors))
    *(.text .text.*)
  } > FLASH
  .rodata : { *(.rodata .rodata.*) . = ALIGN(4); } > FLASH

  /* `start` copies these two in one go. */
  .ramcode : ALIGN(4) { copy_start = .; *(.ramcode) . = ALIGN(4); } > RAM AT > FLASH
  .data : ALIGN(4) {
    __global_pointer$ = . + 0x7f0;
    *(.srodata .srodata.* .sdata .sdata.* .data .data.*)
    . = ALIGN(4);
    copy_end = .;
  } > RAM AT > FLASH
  copy_source = LOADADDR(.ramcode);

  .bss (NOLOAD) : ALIGN(4) {
    bss_start = .;
    *(.sbss .sbss.* .bss .bss.* COMMON)
    . = ALIGN(4);
    bss_end = .;
  } > RAM
  stack_top = ORIGIN(RAM) + LENGTH(RAM);
}
