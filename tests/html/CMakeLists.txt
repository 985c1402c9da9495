truzz_test(html SOURCES html_test.c USES playground)
