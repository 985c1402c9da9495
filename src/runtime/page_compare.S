// Comparing moves less memory than copying, and tells whether the page was used. pages.c declares
// this. It changes the vector registers, which the snapshot has too.
        .intel_syntax noprefix
        .text

        .set    CHUNK_BYTES, 256

        .globl  page_restore
page_restore:
        xor     eax, eax
        lea     rcx, [rdi + 4096]
1:      shr     edx, 1
        jnc     4f

        .irp    i, 0, 1, 2, 3, 4, 5, 6, 7
        vmovaps ymm\i, [rsi + \i * 32]
        .endr
        vxorps  ymm8, ymm0, [rdi]
        .irp    i, 1, 2, 3, 4, 5, 6, 7
        vxorps  ymm9, ymm\i, [rdi + \i * 32]
        vorps   ymm8, ymm8, ymm9
        .endr
        vptest  ymm8, ymm8
        jz      3f
2:      .irp    i, 0, 1, 2, 3, 4, 5, 6, 7
        vmovaps [rdi + \i * 32], ymm\i
        .endr
        mov     al, 1
3:      add     rsi, CHUNK_BYTES
        add     rdi, CHUNK_BYTES
        cmp     rdi, rcx
        jne     1b
        vzeroupper
        ret

        // A chunk of zeros.
4:      vmovaps ymm8, [rdi]
        .irp    i, 1, 2, 3, 4, 5, 6, 7
        vorps   ymm8, ymm8, [rdi + \i * 32]
        .endr
        vptest  ymm8, ymm8
        jz      3b
        .irp    i, 0, 1, 2, 3, 4, 5, 6, 7
        vxorps  xmm\i, xmm\i, xmm\i
        .endr
        jmp     2b

        .section .note.GNU-stack, "", @progbits
