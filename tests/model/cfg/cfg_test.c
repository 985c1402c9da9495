#include <elf.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/random.h"
#include "model/cfg/difference.h"
#include "model/cfg/excerpt.h"
#include "model/cfg/pointers.h"
#include "model/cfg/reach.h"
#include "playground.h"
#include "sample.h"

static struct sample sample;

static void open_stripped(void)
{
    playground_enter();
    sample_open(&sample, SAMPLES "/shapes_stripped");
}

static void close_stripped(void)
{
    sample_close(&sample);
    playground_leave();
}

TestSuite(cfg, .init = open_stripped, .fini = close_stripped);

static const struct cfg_block *at(const char *label)
{
    return &sample.cfg.blocks[block_of(&sample, label)];
}

static uint8_t *read_sample(const char *path, size_t *size)
{
    uint8_t *data;
    struct error error;
    cr_assert(file_read(path, 1 << 20, &data, size, &error), "%s", error.message);
    return data;
}

static void write_copy(const uint8_t *data, size_t size)
{
    FILE *file = fopen("copy", "we");
    cr_assert(file && fwrite(data, size, 1, file) == 1 && fclose(file) == 0);
}

static void expect_functions(const struct sample *build)
{
    const char *names[] = {
        "main",     "check", "may_exit",  "fatal", "relative_switch", "absolute_switch",
        "callback", "leaf",  "other_leaf"};
    uint32_t first = build->cfg.blocks[block_of(build, "main")].function;
    for (uint32_t i = 0; i < COUNT_OF(names); i++)
        cr_expect_eq(build->cfg.functions[first + i].address, address_of(names[i]), "%s", names[i]);
    cr_expect_str_eq(build->cfg.functions[first].name, "main");
    cr_expect_eq(build->cfg.main, block_of(build, "main"));
}

Test(cfg, finds_the_same_functions_with_symbols_without_them_and_without_sections)
{
    expect_functions(&sample);
    cr_expect_null(sample.cfg.functions[at("check")->function].name);

    struct sample other;
    sample_open(&other, SAMPLES "/shapes");
    expect_functions(&other);
    cr_expect_str_eq(other.cfg.functions[other.cfg.blocks[block_of(&other, "check")].function].name,
                     "check");
    sample_close(&other);

    size_t size;
    Elf64_Ehdr *header = (Elf64_Ehdr *)read_sample(SAMPLES "/shapes_stripped", &size);
    header->e_shoff = header->e_shnum = header->e_shstrndx = 0;
    write_copy((uint8_t *)header, size);
    free(header);
    sample_open(&other, "copy");
    expect_functions(&other);
    sample_close(&other);
}

Test(cfg, ends_blocks_at_branches_calls_and_labels_and_leaves_padding_out)
{
    const struct cfg_block *first = at("check");
    cr_expect(first->exit == EXIT_BRANCH && first->instructions == 5);
    cr_expect_eq(first->last, address_of("check_branch"));
    cr_expect_eq(first->size, address_of("check_passed") - address_of("check"));
    cr_expect_eq(first->next, block_of(&sample, "check_passed"));
    cr_expect_eq(first->target, block_of(&sample, "check_rejected"));

    cr_expect(at("main")->exit == EXIT_CALL && at("main")->target == block_of(&sample, "check"));
    cr_expect(at("relative_one")->exit == EXIT_FALL && at("relative_one")->instructions == 1);
    cr_expect_eq(cfg_block_at(&sample.cfg, address_of("may_exit_returns") + 1), NO_BLOCK);
    cr_expect_eq(at("other_leaf")->instructions, 3);
}

Test(cfg, knows_the_calls_that_do_not_return)
{
    cr_expect_str_eq(at("may_exit_exits")->import->name, "exit");
    cr_expect_eq(at("may_exit_exits")->next, NO_BLOCK);
    cr_expect_eq(at("check_fatal")->next, NO_BLOCK);
    cr_expect_eq(at("check_rejected")->next, block_of(&sample, "check_compared"));
    cr_expect_eq(at("main_checked")->next, block_of(&sample, "main_survived"));
}

Test(cfg, reads_jump_tables_to_their_end)
{
    const struct cfg_block *jump = at("relative_jump");
    cr_assert_eq(jump->case_count, 3);
    uint32_t one = block_of(&sample, "relative_one"), two = block_of(&sample, "relative_two");
    cr_expect_arr_eq(sample.cfg.cases + jump->first_case, ((uint32_t[]){one, two, one}),
                     3 * sizeof one);

    jump = at("absolute_switch");
    cr_assert_eq(jump->case_count, 2);
    cr_expect_eq(sample.cfg.cases[jump->first_case], block_of(&sample, "absolute_two"));
}

Test(cfg, shows_what_decides_a_branch)
{
    struct excerpt excerpt = excerpt_of_decision(&sample.cfg, block_of(&sample, "check"));
    cr_assert_eq(excerpt.count, 3);
    cr_expect_str_eq(excerpt.lines[0].text, "movzx eax, byte ptr [rdi]");
    cr_expect_str_eq(excerpt.lines[1].text, "cmp al, 0x7f");
    cr_expect_eq(excerpt.lines[2].address, address_of("check_branch"));

    excerpt = excerpt_of_decision(&sample.cfg, block_of(&sample, "check_compared"));
    cr_expect_str_eq(excerpt.lines[0].text, "call strcmp");
    excerpt = excerpt_of_decision(&sample.cfg, block_of(&sample, "callback_shares"));
    cr_expect_str_eq(excerpt.lines[0].text, "cmp eax, 0x5");
    excerpt = excerpt_of_decision(&sample.cfg, block_of(&sample, "relative_switch"));
    expect_mention(excerpt.lines[1].text, "ja 0x");
    excerpt = excerpt_of_decision(&sample.cfg, block_of(&sample, "relative_jump"));
    cr_expect_str_eq(excerpt.lines[0].text, "cmp edi, 0x2");
    cr_expect_str_eq(excerpt.lines[1].text, "jmp rax");
}

Test(cfg, takes_strings_and_imports_for_clues_but_not_tables)
{
    struct clues clues = {0};
    for (int twice = 0; twice < 2; twice++)
        clues_gather(&clues, &sample.cfg, block_of(&sample, "check_passed"));
    clues_gather(&clues, &sample.cfg, block_of(&sample, "relative_switch"));
    cr_assert(clues.string_count == 1 && clues.call_count == 1);
    cr_expect_str_eq(clues.strings[0], "hello, world\n");
    cr_expect_str_eq(clues.calls[0], "puts");
}

Test(cfg, leaves_out_code_that_an_earlier_segment_overlaps)
{
    struct sample forged;
    struct error error;
    cr_assert(image_open(&forged.image, SAMPLES "/shapes", &error), "%s", error.message);
    struct segment *headers = &forged.image.segments[0];
    cr_assert(!headers->executable);
    headers->address = address_of("relative_switch");
    headers->file_size = 1;
    cr_assert(cfg_open(&forged.cfg, &forged.image, "forged", &error), "%s", error.message);
    cr_expect_eq(cfg_block_at(&forged.cfg, address_of("relative_switch")), NO_BLOCK);
    sample_close(&forged);
}

static bool is_sound(const struct cfg *cfg, uint32_t index)
{
    const struct cfg_block *block = &cfg->blocks[index];
    const struct function *function = &cfg->functions[block->function];
    bool sound = block->function < cfg->function_count &&
                 index - function->first_block < function->block_count &&
                 cfg_block_at(cfg, block->last) == index &&
                 (block->next == NO_BLOCK || block->next == index + 1) &&
                 (block->target == NO_BLOCK || block->target < cfg->block_count);
    for (uint32_t i = 0; i < block->case_count; i++)
        sound &= cfg->cases[block->first_case + i] < cfg->block_count;
    return sound;
}

static void ignore_pointer(void *context, uint32_t block, uint32_t entry)
{
    (void)context, (void)block, (void)entry;
}

static bool survives_use(const struct cfg *cfg, const struct cfg *undamaged)
{
    struct reach reach;
    reach_open(&reach, cfg);
    reach_settle(&reach, true);
    bool sound = true;
    for (uint32_t i = 0; i < cfg->block_count; i++) {
        sound &= is_sound(cfg, i);
        clues_gather(&(struct clues){0}, cfg, i);
        excerpt_of_decision(cfg, i);
        reach_behind(&reach, i, 8);
    }
    reach_close(&reach);
    pointers_visit(cfg, ignore_pointer, NULL);
    bool *changed = allocate(cfg->block_count, sizeof *changed);
    difference_find(undamaged, cfg, changed);
    free(changed);
    return sound;
}

Test(cfg, makes_a_sound_graph_of_any_damaged_file)
{
    size_t size, graphs = 0;
    uint8_t *original = read_sample(SAMPLES "/shapes", &size);
    struct sample undamaged;
    sample_open(&undamaged, SAMPLES "/shapes");
    struct random random = {1};
    for (int round = 0; round < 600; round++) {
        uint8_t *data = duplicate(original, size);
        // Most of the file is padding, which is not worth damaging.
        for (int left = 12; left > 0;) {
            uint8_t *byte = &data[random_below(&random, (uint32_t)size - 1)];
            if (byte[0] || byte[1] || random_one_in(&random, 20))
                *byte = (uint8_t)random_next(&random), left--;
        }
        write_copy(data, size);
        free(data);

        struct sample damaged;
        struct error error;
        if (!image_open(&damaged.image, "copy", &error))
            continue;
        if (cfg_open(&damaged.cfg, &damaged.image, "copy", &error)) {
            cr_expect(survives_use(&damaged.cfg, &undamaged.cfg), "round %d", round);
            graphs++;
        }
        sample_close(&damaged);
    }
    cr_expect_gt(graphs, 300);
    sample_close(&undamaged);
    free(original);
}
