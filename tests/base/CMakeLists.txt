truzz_test(base
    SOURCES error_test.c file_test.c log_test.c map_test.c memory_test.c secret_test.c text_test.c
    USES playground)
