ENTRY(_start)
SECTIONS {
  . = 0x80000000;
  .text : { KEEP(*(.start)) *(.text .text.*) }
  .rodata : { *(.rodata .rodata.*) }
  . = ALIGN(0x1000);
  .data : { __global_pointer$ = . + 0x400; *(.srodata* .sdata* .data .data.*) }
  .bss : { *(.sbss* .bss .bss.*) }
}
