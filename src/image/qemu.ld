/* The layout of an image for qemu-riscv32, which loads the data and supplies the stack. */
ENTRY(_start)
/* QEMU gives a page the rights of the last segment in it, so there are only two. */
PHDRS { flash PT_LOAD FLAGS(5); ram PT_LOAD FLAGS(6); tls PT_TLS; }
SECTIONS {
  . = 0x10000;
  .text : { *(.text .text.*) } :flash
  .rodata : { *(.rodata .rodata.*) }
  . = ALIGN(0x1000);
  __tls_base = .;
  .tdata : { *(.tdata .tdata.*) } :ram :tls
  .tbss : { *(.tbss .tbss.*) } :ram :tls
  /* The linker gives .tbss no addresses of its own, so room is left for it. */
  . = ALIGN(__tls_base + SIZEOF(.tdata) + ALIGNOF(.tbss) + SIZEOF(.tbss), 4);
  .init_array : ALIGN(4) {
    __preinit_array_start = .; KEEP(*(.preinit_array)) __preinit_array_end = .;
    __init_array_start = .; KEEP(*(SORT_BY_INIT_PRIORITY(.init_array.*))) KEEP(*(.init_array)) __init_array_end = .;
  } :ram
  .fini_array : ALIGN(4) {
    __fini_array_start = .; KEEP(*(SORT_BY_INIT_PRIORITY(.fini_array.*))) KEEP(*(.fini_array)) __fini_array_end = .;
  }
  .data : { *(.data .data.*) } :ram
  .sdata : { __global_pointer$ = . + 0x700; *(.srodata .srodata.* .sdata .sdata.*) }
  .bss : { *(.sbss .sbss.*) *(.bss .bss.* COMMON) } :ram
  .heap (NOLOAD) : ALIGN(16) { __heap_start = .; . += 16M; __heap_end = .; } :ram
  /DISCARD/ : { *(.eh_frame .eh_frame_hdr) }
}
