// Never run, only read. The tests find places by their labels in the build that is not stripped.
        .intel_syntax noprefix

        .macro  function name
        .p2align 4
        .type   \name, @function
\name:
        .cfi_startproc
        .endm

        .macro  end name
        .cfi_endproc
        .size   \name, . - \name
        .endm

        .text
        .globl  main
        function main
        call    check
main_checked:
        call    may_exit
main_survived:
        test    eax, eax
        jnz     main_end
        nop
main_end:
        ret
        end     main

        function check
        movzx   eax, byte ptr [rdi]
        lea     rcx, [rsi + 1]
        cmp     al, 0x7f
        mov     edx, 1
check_branch:
        jne     check_rejected
check_passed:
        lea     rdi, [rip + greeting]
        call    puts
        call    relative_switch
        ret
check_rejected:
        call    strcmp
check_compared:
        test    eax, eax
        jz      check_fatal
        ret
check_fatal:
        call    fatal
check_beyond_fatal:
        ret
        end     check

        function may_exit
        test    edi, edi
may_exit_branch:
        jz      may_exit_returns
may_exit_exits:
        call    exit
may_exit_returns:
        ret
        end     may_exit

        function fatal
        call    abort
        end     fatal

        // The bound ends the table, though what follows it would make sense too.
        function relative_switch
        lea     rdx, [rip + offsets]
        cmp     edi, 2
        ja      relative_default
relative_jump:
        movsxd  rax, dword ptr [rdx + rdi*4]
        add     rax, rdx
        jmp     rax
relative_one:
        inc     eax
relative_two:
        inc     eax
relative_default:
        ret
        end     relative_switch

        // Without a bound, the first entry that leaves the function does.
        function absolute_switch
        jmp     qword ptr [addresses + rdi*8]
absolute_one:
        ret
absolute_two:
        ret
        end     absolute_switch

        function callback
        call    leaf
callback_branch:
        js      callback_end
        nop
callback_end:
        ret
callback_again:
        cmp     eax, 5
        jne     callback_shares
        ret
callback_shares:
        jl      callback_end
        ret
        end     callback

        // No unwind table describes these two, and three zeros lie between them.
        .p2align 4
leaf:
        call    other_leaf
        ret
        .byte   0, 0, 0
other_leaf:
        push    rbx
        pop     rbx
        ret

        .section .rodata
greeting:
        .string "hello, world\n"
offsets:
        .long   relative_one - offsets, relative_two - offsets, relative_one - offsets
        .long   relative_default - offsets
addresses:
        .quad   absolute_two, absolute_one, main

        .section .note.GNU-stack, "", @progbits
