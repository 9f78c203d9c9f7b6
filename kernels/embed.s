# The kernels' archives, as data for archives.cpp.
  .section .rodata
  .irp name, portable, v2, v3, v4
  .globl tirc_\name\()_begin, tirc_\name\()_end
  .hidden tirc_\name\()_begin, tirc_\name\()_end
  .balign 64
tirc_\name\()_begin:
  .incbin "\name\().kernels"
tirc_\name\()_end:
  .endr
  .section .note.GNU-stack, "", @progbits
