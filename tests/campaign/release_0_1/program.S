// The target of the stored campaign and trace. It crashes on "C", hangs on "H", and rejects an
// input whose third byte is not "!". Built with
// gcc -nostdlib -static -s -Wl,-z,noseparate-code,--build-id=none
        .intel_syntax noprefix
        .globl  _start
_start: sub     rsp, 64
        xor     eax, eax
        xor     edi, edi
        mov     rsi, rsp
        mov     edx, 16
        syscall
        mov     edi, 1
        cmp     eax, 4
        jl      exit
        cmp     byte ptr [rsi + 2], '!'
        jne     exit
        xor     edi, edi
hang:   cmp     byte ptr [rsi], 'H'
        je      hang
        cmp     byte ptr [rsi], 'C'
        jne     count
        mov     [rdi], eax
count:  dec     eax
        test    byte ptr [rsi + rax], 0x80
        jz      1f
        nop
1:      test    eax, eax
        jnz     count
exit:   mov     eax, 231
        syscall
