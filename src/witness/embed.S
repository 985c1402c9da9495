// All forms of the witness, as data in the fuzzer's executable.
        .section .rodata
        .globl  witness_library, witness_library_end, witness_loader, witness_loader_end
        .globl  witness_malloc, witness_malloc_end
witness_malloc:
        .incbin MALLOC_FILE
witness_malloc_end:
witness_library:
        .incbin LIBRARY_FILE
witness_library_end:
witness_loader:
        .incbin LOADER_FILE
witness_loader_end:

        .section .note.GNU-stack, "", @progbits
