/* The kernels' archives, as data for archives.cpp. ARCHIVES lists their names. */
  .section .rodata
  .globl tirc_archives
  .hidden tirc_archives
  .balign 4
tirc_archives:
  .irp name, ARCHIVES
1:
  .ascii "\name"
  .org 1b + 16
  .4byte \name\()_begin - tirc_archives, \name\()_end - tirc_archives
  .endr
  .zero 24

  .irp name, ARCHIVES
  .balign 64
\name\()_begin:
  .incbin "\name\().kernels"
\name\()_end:
  .endr
  .section .note.GNU-stack, "", %progbits
