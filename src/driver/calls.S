// Arguments to and from a struct arguments.
        .intel_syntax noprefix
        .text

        .set    STACK_WORDS, 10
        .set    ON_STACK, 6 * 8
        .set    REALS, ON_STACK + STACK_WORDS * 8
        .set    ARGUMENTS_BYTES, REALS + 8 * 8

// Backtraces and exceptions end at this frame.
        .globl  driver_call
        .hidden driver_call
driver_call:
        .cfi_startproc
        .cfi_personality 0x1b, driver_catch // relative to its place, in four bytes
        .cfi_undefined rip
        mov     r11, rdi
        mov     rax, rsi
        push    rax // aligns the stack
        .irp    i, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0
        push    [rax + ON_STACK + \i * 8]
        .endr
        .irp    i, 0, 1, 2, 3, 4, 5, 6, 7
        movq    xmm\i, [rax + REALS + \i * 8]
        .endr
        .set    at, 0
        .irp    r, rdi, rsi, rdx, rcx, r8, r9
        mov     \r, [rax + at]
        .set    at, at + 8
        .endr
        mov     eax, 8 // for a variadic function: the vector registers in use
        call    r11
        add     rsp, (STACK_WORDS + 1) * 8
        ret
        .cfi_endproc

// Entered as the hooked function was.
        .globl  hook_stub
        .hidden hook_stub
hook_stub:
        mov     r11, rsp
        sub     rsp, ARGUMENTS_BYTES
        and     rsp, -16
        .set    at, 0
        .irp    r, rdi, rsi, rdx, rcx, r8, r9
        mov     [rsp + at], \r
        .set    at, at + 8
        .endr
        .irp    i, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9
        mov     rax, [r11 + 8 + \i * 8]
        mov     [rsp + ON_STACK + \i * 8], rax
        .endr
        .irp    i, 0, 1, 2, 3, 4, 5, 6, 7
        movq    [rsp + REALS + \i * 8], xmm\i
        .endr
        mov     rdi, rsp
        call    hook_reached

        .section .note.GNU-stack, "", @progbits
