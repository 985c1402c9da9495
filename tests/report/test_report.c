#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "model/image.h"
#include "system/command.h"

#define SUBJECT GUEST("report_subject")
#define PASSES  "M___word________________"

WORKSPACE_SUITE(report);

// A campaign's folder, made by hand so that every figure is known.
static void make_campaign(const char *program)
{
    char cmdline[4096];
    snprintf(cmdline, sizeof cmdline, "%s\n@@\n", program);
    write_text("out/default/cmdline", cmdline);
    write_text("out/default/queue/id:000000,orig:<img src=seed>\"\x1b[2J", PASSES);
    write_text("out/default/queue/id:000001,src:000000,+cov", "rejected");
    write_text("out/default/queue/id:000002,src:000000,+cov", "M_______!");
    write_text("out/default/queue/id:000003,src:000000", "M");
    write_text("out/default/plot_data",
               "# relative_time, saved_crashes, execs_per_sec, edges_found\n"
               "0, 0, 900, 5\n60, 1, 1000, 20\n");
}

// The part of `text` from `first` up to `last`. The caller frees it.
static char *between(const char *text, const char *first, const char *last)
{
    const char *start = strstr(text, first), *end = start ? strstr(start, last) : NULL;
    cr_assert(end, "nothing lies between %s and %s", first, last);
    return strndup(start, (size_t)(end - start));
}

static void expect_between(const char *text, const char *first, const char *last, const char *part)
{
    char *found = between(text, first, last);
    cr_expect(strstr(found, part), "no %s in %s", part, found);
    free(found);
}

Test(report, names_the_branch_before_the_vault_and_what_passes)
{
    make_campaign(SUBJECT);
    write_text("out/second/queue/id:000000,sync:default,src:000000", PASSES);
    struct result result = TRUZZ("report", "out");
    expect_status(&result, 0);
    const char *page = result.out.bytes;

    char *blockers = between(page, "<div class=blockers>", "</table>");
    const char *row = "<tbody>\n<tr>", *end = "</small>\n";
    expect_between(blockers, row, end, "1 function<");
    expect_between(blockers, row, end, ", 0x5ec2e7ed\n");
    expect_between(blockers, row, end, "the vault</q>");
    expect_between(blockers, row, end, ">default/queue/id:000003<");
    free(blockers);

    expect_between(page, "never entered", "</table>", ">vault</code>");
    expect_between(page, "entered, by code left", "</table>", ">accepted</code>");
    expect_between(page, "<td>The queue<td>exit status 0", "\n", ">3 <small>/ 4<");
    expect_between(page, "<td>Exit status 3", "\n", "25.0%");
    expect_between(page, "<pre class=hex>", "\n", "\">4d</span> <span class=fit0 ");
    expect_between(page, "id=\"bugs\"", "</section>", "saved no crash");
    result_close(&result);
}

Test(report, tells_of_a_target_that_ignores_its_input_and_of_an_empty_queue)
{
    make_campaign(SUBJECT);
    struct result result = TRUZZ("report", "out", "--", GUEST("ignores_input"));
    expect_status(&result, 0);
    expect_message(&result, "never read its input");
    expect_between(result.out.bytes, "<p class=caveat>", "\n", "never read its input");
    result_close(&result);

    write_text("empty/queue/.state", "");
    result = TRUZZ("report", "empty", "--", SUBJECT);
    expect_status(&result, 0);
    expect_between(result.out.bytes, "Pass validation", "\n", "<b>n/a</b>");
    expect_between(result.out.bytes, "id=\"history\"", "</section>", "nothing to plot");
    result_close(&result);
}

static void make_hangs(void)
{
    write_text("out/default/cmdline", GUEST("stalls") "\n@@\n");
    write_text("out/default/queue/id:000000,orig:seed", "x");
    write_text("out/default/hangs/id:000000", "d");
    write_text("out/default/hangs/id:000001", "dT");
}

#define REPORT_ON_HANGS(...) TRUZZ("report", "out", "-t", "150", __VA_ARGS__)

Test(report, groups_hangs_apart_from_bugs_in_every_form)
{
    make_hangs();
    struct result page = REPORT_ON_HANGS("-o", "-"), text = REPORT_ON_HANGS("--text");
    expect_between(page.out.bytes, "Distinct bugs", "\n", "<b>0</b>");
    expect_between(page.out.bytes, "Distinct hangs", "\n", "<b>1</b>");
    expect_between(page.out.bytes, "id=\"hangs\"", "</section>", "<dd>does not end");
    expect_between(page.out.bytes, "<dt>Other thread", "</pre>", "  lock_");
    expect_between(text.out.bytes, "Bugs: none\nHangs: 1 distinct, in 2 inputs", " at ",
                   "deadlock in lock_");
    expect_success(page);
    expect_success(text);

    struct result json = REPORT_ON_HANGS("--json"),
                  spared = REPORT_ON_HANGS("--json", "--no-hangs");
    expect_between(json.out.bytes, "\"bugs\": [],\n  \"hangs\": [", "coverage",
                   "deadlock in lock_");
    expect_between(spared.out.bytes, "\"hangs\"", "\n", "null");
    expect_success(json);
    expect_success(spared);
}

Test(report, does_not_credit_the_heap_checker_with_an_exit)
{
    make_campaign(SUBJECT);
    write_text("out/default/crashes/id:000000", "rejected");
    struct result result = TRUZZ("report", "out", "--crash-exit", "3");
    expect_between(result.out.bytes, "<dt>Native run", "\n", "<dd>exits");
    expect_success(result);
}

Test(report, keeps_markup_and_escapes_as_text_in_a_browser)
{
    struct result found =
        RUN("/bin/sh", "-c", "command -v chromium || command -v chromium-browser");
    if (found.status != 0)
        cr_skip_test("chromium is not on PATH");
    copy_file(SUBJECT, "<img src=program>");
    make_campaign("./<img src=program>");
    write_text("out/default/crashes/'><img src=crash>\x1b[31m\xff", "MX");
    struct result report = TRUZZ("report", "out", "-o", "page.html");
    expect_status(&report, 0);
    struct contents page = read_contents("page.html");
    cr_expect(report.out.size == 0 && !strchr(report.err.bytes, '\x1b') &&
              !strchr(page.bytes, '\x1b'));
    free(page.bytes);

    copy_file(INSPECTOR, "inspector.html");
    struct command browser = {
        .words = {strtok(found.out.bytes, "\n"), "--headless", "--disable-gpu", "--disable-quic",
                  "--no-first-run", "--disable-background-networking", "--disable-component-update",
                  "--disable-sync", "--user-data-dir=profile", "--allow-file-access-from-files",
                  "--dump-dom", "inspector.html"}};
    if (geteuid() == 0)
        command_add(&browser, "--no-sandbox");
    struct result shown = command_run(&browser);
    expect_status(&shown, 0);

    const char *facts = shown.out.bytes;
    expect_between(facts, "foreign: ", "</pre>",
                   "foreign: 0\nbroken_links: 0\noverflow: 0\ncurves: 2\ncoloured: true\n");
    expect_between(facts, "title: ", "\n", "Fuzzing report: [img src=program]");
    expect_between(facts, "bugs: ", "\n", "abort in [img/src=symbol]\\x1b[31m");
    expect_between(facts, "bugs: ", "\n", "[img src=output]\\x1b]0;title\\x07");
    expect_between(facts, "bugs: ", "\n", "crashes/'][img src=crash]\\x1b[31m\\xff");
    expect_between(facts, "functions: ", "\n", "[img/src=symbol]\\x1b[31m");
    expect_between(facts, "clues: ", "\n", "[/q][img src=string] the vault");
    expect_between(facts, "tips: ", "\n", "orig:[img src=seed]\"\\x1b[2J");
    result_close(&shown);
    result_close(&report);
    result_close(&found);
}

struct record {
    uint32_t offset;
    uint16_t size, module;
};

struct drcov {
    char path[4096];
    uint64_t base, end;
    struct record records[1000];
    size_t count;
};

// Reads a file with one module, as strictly as any of the plugins does.
static void read_drcov(struct drcov *drcov, const char *path)
{
    struct contents file = read_contents(path);
    static const char header[] = "DRCOV VERSION: 2\nDRCOV FLAVOR: drcov\n"
                                 "Module Table: version 2, count 1\n"
                                 "Columns: id, base, end, entry, path\n  0, ";
    cr_assert(strncmp(file.bytes, header, strlen(header)) == 0, "%s", file.bytes);
    char *at = file.bytes + strlen(header);
    drcov->base = strtoull(at, &at, 16);
    drcov->end = strtoull(at + 2, &at, 16);
    uint64_t entry = strtoull(at + 2, &at, 16);
    cr_expect(drcov->base < entry && entry < drcov->end);
    snprintf(drcov->path, sizeof drcov->path, "%.*s", (int)strcspn(at + 2, "\n"), at + 2);

    at = strchr(at, '\n');
    cr_assert(at && strncmp(at, "\nBB Table: ", 11) == 0);
    drcov->count = strtoul(at + 11, &at, 10);
    cr_assert(strncmp(at, " bbs\n", 5) == 0 && drcov->count <= 1000);
    cr_assert_eq((size_t)(file.bytes + file.size - (at + 5)), drcov->count * sizeof(struct record));
    memcpy(drcov->records, at + 5, drcov->count * sizeof(struct record));
    free(file.bytes);
}

static const struct record *record_at(const struct drcov *drcov, uint64_t offset)
{
    for (size_t i = 0; i < drcov->count; i++)
        if (offset - drcov->records[i].offset < drcov->records[i].size)
            return &drcov->records[i];
    return NULL;
}

static void check_drcov(const char *guest)
{
    copy_file(guest, "odd, name");
    make_campaign("./odd, name");
    expect_success(TRUZZ("report", "out", "--drcov", "out.drcov"));
    struct drcov drcov;
    read_drcov(&drcov, "out.drcov");
    cr_expect_str_eq(basename(drcov.path), "odd_ name");
    for (size_t i = 1; i < drcov.count; i++)
        cr_expect_leq(drcov.records[i - 1].offset + drcov.records[i - 1].size,
                      drcov.records[i].offset);

    struct image image;
    struct error error;
    cr_assert(image_open(&image, guest, &error));
    cr_expect_eq(drcov.end - drcov.base, image.end - image.start);
    cr_expect(record_at(&drcov, image_export(&image, "accepted") - image.start));
    cr_expect(!record_at(&drcov, image_export(&image, "vault") - image.start));

    // Every edge leaves the last instruction of a block, and enters another at its first.
    struct result edges = TRUZZ("edges", "-i", "out/default/queue", "--", guest, "@@");
    size_t count = 0;
    for (char *at = edges.out.bytes; (at = strstr(at, "+0x")); count++) {
        uint64_t offset = strtoull(at + 1, &at, 16) - image.start;
        const struct record *block = record_at(&drcov, offset);
        cr_assert(block, "no block at 0x%" PRIx64, offset);
        uint64_t left = block->offset + block->size - offset;
        cr_expect(count % 2 ? block->offset == offset : left == 2 || left == 6, "0x%" PRIx64,
                  offset);
    }
    cr_expect_gt(count, 40);
    result_close(&edges);
    image_close(&image);
}

Test(report, exports_the_blocks_that_ran_as_drcov)
{
    check_drcov(SUBJECT);
    check_drcov(GUEST("report_subject_fixed"));
}

Test(report, describes_a_campaign_while_it_runs)
{
    write_text("seeds/a", PASSES);
    struct job fuzzer = job_start(&(struct command){
        .words = {TRUZZ_PT, "-i", "seeds", "-o", "out", "-s", "1", "--", SUBJECT, "@@"}});
    AWAIT(count_files("out/default/fuzzer_stats") == 1);
    kill(fuzzer.pid, SIGSTOP); // it keeps its lock, and leaves the cores to others
    struct result result = TRUZZ("report", "out");
    kill(fuzzer.pid, SIGCONT);
    kill(fuzzer.pid, SIGINT);
    expect_success(job_finish(&fuzzer));

    expect_status(&result, 0);
    expect_between(result.out.bytes, "class=facts", "</p>", "still running");
    expect_between(result.out.bytes, "id=\"coverage\"", "</section>", ">accepted</code>");
    result_close(&result);
}

Test(report, writes_through_a_link_to_a_new_file)
{
    make_campaign(SUBJECT);
    cr_assert_eq(symlink("page.html", "latest.html"), 0);
    expect_success(TRUZZ("report", "out", "-o", "latest.html"));
    cr_expect_eq(count_files("page.html"), 1);
}

Test(report, keeps_the_page_if_drcov_turns_out_to_name_it)
{
    make_campaign(SUBJECT);
    cr_assert_eq(symlink("page.html", "latest"), 0);
    expect_ending(TRUZZ("report", "out", "-o", "page.html", "--drcov", "latest"), 1,
                  "latest holds the page");
    struct contents page = read_contents("page.html");
    expect_between(page.bytes, "id=\"coverage\"", "</section>", ">accepted</code>");
    free(page.bytes);
}

static void expect_refusal(struct result result, int status, const char *words)
{
    cr_expect_eq(result.out.size, 0);
    expect_ending(result, status, words);
}

Test(report, refuses_what_it_cannot_do_and_spares_an_earlier_page)
{
    make_campaign("./gone");
    write_text("photos/a", "a");
    write_text("page.html", "earlier");
    expect_refusal(TRUZZ("report"), 2, "needs a campaign's folder");
    expect_refusal(TRUZZ("report", "out", "--trace", "afl"), 2, "needs addresses");
    expect_refusal(TRUZZ("report", "out", "-o", "x", "--drcov", "x"), 2, "the same file");
    expect_refusal(TRUZZ("report", "out", "-o", "x", "--drcov", "./x"), 2, "the same file");
    cr_assert_eq(symlink("page.html", "link"), 0);
    expect_refusal(TRUZZ("report", "out", "-o", "page.html", "--drcov", "link"), 2,
                   "the same file");
    expect_refusal(TRUZZ("report", "photos"), 1, "holds no campaign");
    expect_refusal(TRUZZ("report", "out", "-o", "no/page.html"), 1, "cannot write no/page.html");
    expect_refusal(TRUZZ("report", "out", "-o", "photos"), 1, "Is a directory");
    expect_refusal(TRUZZ("report", "out", "-o", "page.html", "--drcov", "new"), 1,
                   "`-- TARGET ARGS`");
    cr_expect(file_holds("page.html", "earlier") && count_files("new") == 0);
    expect_refusal(TRUZZ("report", "out", "-o", "/dev/full", "--", SUBJECT, "@@"), 1,
                   "No space left");
}
