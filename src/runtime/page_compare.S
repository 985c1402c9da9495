// Comparing moves less memory than copying, and tells whether the page was used. pages.c declares
// this. It changes the vector registers, which the snapshot has too.
        .intel_syntax noprefix
        .text

        .set    CHUNK_BYTES, 256

        .globl  page_restore
page_restore:
        xor     eax, eax
        lea     rdx, [rdi + 4096]
        test    rsi, rsi
        jz      3f

1:      .irp    i, 0, 1, 2, 3, 4, 5, 6, 7
        vmovaps ymm\i, [rsi + \i * 32]
        .endr
        vxorps  ymm8, ymm0, [rdi]
        .irp    i, 1, 2, 3, 4, 5, 6, 7
        vxorps  ymm9, ymm\i, [rdi + \i * 32]
        vorps   ymm8, ymm8, ymm9
        .endr
        vptest  ymm8, ymm8
        jz      2f
        .irp    i, 0, 1, 2, 3, 4, 5, 6, 7
        vmovaps [rdi + \i * 32], ymm\i
        .endr
        mov     al, 1
2:      add     rsi, CHUNK_BYTES
        add     rdi, CHUNK_BYTES
        cmp     rdi, rdx
        jne     1b
        vzeroupper
        ret

3:      vxorps  xmm0, xmm0, xmm0
4:      vmovaps ymm8, [rdi]
        .irp    i, 1, 2, 3, 4, 5, 6, 7
        vorps   ymm8, ymm8, [rdi + \i * 32]
        .endr
        vptest  ymm8, ymm8
        jz      5f
        .irp    i, 0, 1, 2, 3, 4, 5, 6, 7
        vmovaps [rdi + \i * 32], ymm0
        .endr
        mov     al, 1
5:      add     rdi, CHUNK_BYTES
        cmp     rdi, rdx
        jne     4b
        vzeroupper
        ret

        .section .note.GNU-stack, "", @progbits
