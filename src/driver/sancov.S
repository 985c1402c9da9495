// What a library that was compiled for libFuzzer expects of its program. Its coverage is not needed.
        .text
        .irp    name, 8bit_counters_init, pcs_init, bool_flag_init, trace_pc, trace_pc_guard, \
                trace_pc_guard_init, trace_pc_indir, trace_switch, trace_div4, trace_div8, \
                trace_gep, trace_cmp1, trace_cmp2, trace_cmp4, trace_cmp8, trace_const_cmp1, \
                trace_const_cmp2, trace_const_cmp4, trace_const_cmp8, trace_cmpf, trace_cmpd
        .globl  __sanitizer_cov_\name
        .type   __sanitizer_cov_\name, @function
__sanitizer_cov_\name:
        .endr
        ret

        .globl  LLVMFuzzerMutate
        .type   LLVMFuzzerMutate, @function
LLVMFuzzerMutate:
        jmp     driver_mutate

        .section .tbss, "awT", @nobits
        .globl  __sancov_lowest_stack
        .type   __sancov_lowest_stack, @object
        .balign 8
__sancov_lowest_stack:
        .zero   8

        .section .note.GNU-stack, "", @progbits
