truzz_test(text
    SOURCES campaign_test.c drafter_test.c edits_test.c generalise_test.c lexer_test.c ../fixture.c)
