// The ways into and out of the runtime. thread.h, native.h and placement.h declare them.
#include <asm/unistd.h>

#include "abi/gs.h"

        .intel_syntax noprefix
        .text

.macro  symbol name
        .globl  \name
\name:
.endm

.macro  move_registers direction
        .set    at, GS_REGS
        .irp    r, rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15
        .ifc    \direction, save
        mov     gs:[at], \r
        .else
        .ifnc   \r, rsp
        mov     \r, gs:[at]
        .endif
        .endif
        .set    at, at + 8
        .endr
.endm

// Loads the struct syscall at rdi.
.macro  load_syscall
        mov     rax, [rdi]
        mov     rsi, [rdi + 16]
        mov     rdx, [rdi + 24]
        mov     r10, [rdi + 32]
        mov     r8, [rdi + 40]
        mov     r9, [rdi + 48]
        mov     rdi, [rdi + 8]
.endm

symbol  _start
        mov     rdi, rsp
        call    runtime_start

symbol  enter_runtime
        move_registers save
        mov     rsp, gs:[GS_STACK]
        pushfq
        pop     qword ptr gs:[GS_FLAGS]
        cld
        mov     rdi, gs:[GS_SELF]
        call    thread_exited_cache

// Changes nothing in the thread, so a signal that arrives here can start it over.
symbol  resume_guest
        mov     rsp, gs:[GS_STACK]
        mov     rax, gs:[GS_FLAGS]
        or      rax, gs:[GS_STEP]
        push    rax
        move_registers load
        popfq
        mov     rsp, gs:[GS_REGS + 4 * 8]
        jmp     qword ptr gs:[GS_RESUME]
symbol  resume_guest_end

// A signal that arrives from the check to the syscall instruction moves us to the interrupted exit,
// so none can slip in between them and wait while we block.
symbol  forward
        load_syscall
symbol  forward_check
        cmp     qword ptr gs:[GS_STEP], 0
        jne     forward_interrupted
symbol  forward_syscall
        syscall
        ret
symbol  forward_interrupted
        mov     rax, SYSCALL_INTERRUPTED
        ret

symbol  clone_thread
        push    rbx
        push    rbp
        mov     rbx, rsi
        mov     rbp, rdx
        load_syscall
        syscall
        test    rax, rax
        jz      1f
        pop     rbp
        pop     rbx
        ret
1:      mov     rdi, rbx
        call    rbp

symbol  copy_guarded
        mov     rcx, rdx
symbol  copy_guarded_move
        rep movsb
symbol  copy_guarded_done
        mov     rax, rcx
        ret

symbol  native_entry_point
        mov     rdi, rsp
        mov     rsi, rdx
        and     rsp, -16
        call    native_reach_entry_point

symbol  native_jump
        mov     r11, rdi
        mov     rsp, rsi
        .irp    r, eax, ecx, ebx, ebp, esi, edi, r8d, r9d, r10d, r12d, r13d, r14d, r15d
        xor     \r, \r
        .endr
        jmp     r11

// Keeps every register that `syscall` would, and the rest of the red zone.
symbol  placement_system_call
        lea     rsp, [rsp - 128]
        .irp    r, rdi, rsi, rdx, r8, r9, r10, rbp
        push    \r
        .endr
        mov     rbp, rsp
        and     rsp, -16
        mov     rcx, r10
        call    placement_mmap
        mov     rsp, rbp
        .irp    r, rbp, r10, r9, r8, rdx, rsi, rdi
        pop     \r
        .endr
        lea     rsp, [rsp + 128]
        ret

symbol  return_from_signal
        mov     eax, __NR_rt_sigreturn
        syscall

        .section .note.GNU-stack, "", @progbits
