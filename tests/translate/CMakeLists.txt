truzz_test(translate
    SOURCES features_test.c harvest_test.c instruction_test.c slots_test.c space_test.c
            translator_test.c)
