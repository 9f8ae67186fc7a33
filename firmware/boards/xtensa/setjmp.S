// setjmp and longjmp, for callers that use CALL8, as GCC and MicroPython's native code do.
// A jmp_buf holds the caller's a0 to a7, which native code relies on; from word 12, the four words below
// the caller's stack pointer, which alloca may move; and in word 16, the return address.

.macro copy_four from, from_offset, to, to_offset
    .irp offset, 0, 4, 8, 12
    l32i a7, \from, \from_offset + \offset
    s32i a7, \to, \to_offset + \offset
    .endr
.endm

    .text
// Called with CALL12, it reaches the last of the 32 registers, and so spills all of its caller's callers.
    .balign 4
spill_windows:
    entry a1, 48
    call12 1f
    retw
    .balign 4
1:  entry a1, 32
    or a7, a7, a7
    retw

    .global setjmp
    .balign 4
setjmp:
    entry a1, 48
    call12 spill_windows
    addi a4, a1, -16
    copy_four a4, 0, a2, 0
    l32i a4, a4, 4
    addi a4, a4, -16
    copy_four a4, 0, a2, 48
    l32i a4, a4, 4
    addi a4, a4, -32
    copy_four a4, 0, a2, 16
    s32i a0, a2, 64
    movi a2, 0
    retw

    .global longjmp
    .balign 4
longjmp:
    entry a1, 48
    call12 spill_windows
    addi a4, a1, -16
    copy_four a2, 0, a4, 0
    l32i a4, a2, 4
    addi a4, a4, -16
    copy_four a2, 48, a4, 0
    l32i a4, a4, 4
    addi a4, a4, -32
    copy_four a2, 16, a4, 0
    l32i a0, a2, 64
    movi a2, 1
    movnez a2, a3, a3
    retw
