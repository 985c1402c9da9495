// The self-test's guest, as data in the fuzzer.
        .section .rodata
        .globl  self_test_guest, self_test_guest_end
self_test_guest:
        .incbin GUEST_FILE
self_test_guest_end:

        .section .note.GNU-stack, "", @progbits
