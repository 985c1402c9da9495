# The oracle links nothing of the product, so that the two cannot share a mistake.
add_executable(oracle oracle.c layout.c opcode.c tally.c traps.c)
target_compile_options(oracle PRIVATE ${TRUZZ_WARNINGS})
target_compile_definitions(oracle PRIVATE _GNU_SOURCE)
