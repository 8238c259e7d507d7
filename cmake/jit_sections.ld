/* Keeps our code and what it reaches, and joins LLVM's 140,000 sections, which would slow every later link. */
SECTIONS {
  .text 0 : { KEEP(*kernelry_jit.dir/*(.text .text.*)) *(.text .text.*) }
  .rodata 0 : { *(.rodata .rodata.*) }
  .data.rel.ro 0 : { *(.data.rel.ro .data.rel.ro.*) }
  .data 0 : { *(.data .data.*) }
  .bss 0 : { *(.bss .bss.*) }
  .eh_frame 0 : { KEEP(*kernelry_jit.dir/*(.eh_frame)) }
  .gcc_except_table 0 : { KEEP(*kernelry_jit.dir/*(.gcc_except_table*)) }
  .init_array 0 : { KEEP(*(.init_array)) }
  /DISCARD/ : { *(.llvm_addrsig) }
}
