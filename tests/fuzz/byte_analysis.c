#include <criterion/criterion.h>

#include "fixture.h"

static void papers_example(struct trial *trial)
{
    if (trial->data[0] != '0' && trial->data[0] != '1')
        trial->run.outcome = OUTCOME_HANG;
    else
        cover(trial, 0, trial->data[3] == 'C' ? 120 : 20);
}

static bool analyse(const char *text, struct byte_report *report, struct error *error)
{
    struct fixture *fixture = fixture_open(papers_example, 0);
    struct input input = {(const uint8_t *)text, (uint32_t)strlen(text)};
    bool ok = byte_report_open(report, &fixture->traced.executor, (struct request){0}, input,
                               &ANALYSIS_DEFAULTS, error);
    fixture_close(fixture);
    return ok;
}

Test(byte_analysis, protects_the_checked_byte_and_not_those_that_hang)
{
    struct byte_report report;
    struct error error;
    cr_assert(analyse("03AC", &report, &error));
    cr_assert(report.edges == 120 && report.probes == 4);
    for (size_t i = 0; i < 3; i++)
        cr_assert(report.fitness[i] == 0 && report.probability[i] == 1);
    cr_assert_float_eq(report.fitness[3], 0.8333, 0.0001);
    cr_assert_float_eq(report.probability[3], 0.1667, 0.0001);
    byte_report_close(&report);
}

Test(byte_analysis, refuses_an_input_that_hangs)
{
    struct byte_report report;
    struct error error;
    cr_assert_not(analyse("hang", &report, &error));
    cr_assert_not_null(strstr(error.message, "-t"));
}
