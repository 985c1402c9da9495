// Comparisons in the forms that a compiler may or may not choose. The input is at rdi.
        .intel_syntax noprefix

        .section .rodata
        .balign 16
block:  .ascii  "sixteen byte key"
phrase: .ascii  "repeated"
limit:  .long   0x0badcafe

        .text
        .globl  compare_forms
compare_forms:
        mov     r8, rdi
        mov     ecx, [rdi]
        cmp     ch, 0x91
        je      1f
        mov     r9d, 2
        cmp     word ptr [r8 + r9 * 2], 0x1992
        je      1f
        cmp     ecx, [rip + limit]
        je      1f
        mov     edx, [rdi + 4]
        cmp     edx, ecx
        je      1f
        sub     edx, 0x11223393
        je      1f
        mov     edx, ecx
        add     edx, -0x11223394
        je      1f
        test    ecx, 0x0f0f0f00
        je      1f
        movabs  rax, 0x1122334455667795
        movabs  r10, 0x1122334455667796
        xor     rax, [rdi]
        xor     r10, [rdi + 8]
        or      rax, r10
        je      1f
        xor     ecx, 0x11223397         // arithmetic: nothing reads its flags
        add     ecx, ecx

        movdqu  xmm3, [rdi]
        pcmpeqb xmm3, [rip + block]
        pmovmskb eax, xmm3
        cmp     eax, 0xffff
        je      1f
        lea     rsi, [rip + phrase]
        mov     ecx, 8
        repe cmpsb
1:      ret

        .section .note.GNU-stack, "", @progbits
