ENTRY(_start)
SECTIONS {
  . = 0x10000;
  .text : { *(.text .text.*) }
  .rodata : { *(.rodata .rodata.*) }
  . = ALIGN(0x1000);
  __tls_base = .;
  .tdata : { *(.tdata .tdata.*) }
  .tbss : { *(.tbss .tbss.*) }
  . = __tls_base + 0x4000;
  .data : { __global_pointer$ = . + 0x400; *(.srodata* .sdata* .data .data.*) }
  .bss : { *(.sbss* .bss .bss.*) }
}
