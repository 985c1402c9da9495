// What translated code does is tested on guests, against the oracle. Here the translator only has
// to stay within its cache and keep its tables in order, whatever it is given.
#include <criterion/criterion.h>
#include <sys/mman.h>

#include "base/random.h"
#include "fixture.h"
#include "instrument/client.h"

enum {
    NOISE_BYTES = 1 << 16,
    DISPATCH_EXIT = EXIT_FIRST_FREE + 1, // after the one for returns
};

struct subject {
    struct fixture fixture;
    struct client *edges;
    struct translator translator;
    struct error error;
};

static void subject_open(struct subject *subject, const void *code, size_t size)
{
    fixture_open(&subject->fixture, code, size);
    struct shared *shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE,
                                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    cr_assert_neq(shared, MAP_FAILED);
    subject->edges =
        edges_client(&(struct client_setup){.shared = shared, .space = &subject->fixture.space});
    translator_open(&subject->translator, shared, &subject->fixture.space,
                    &(struct instrumenter *){&subject->edges->instrumenter}, 1);
}

static void subject_close(struct subject *subject)
{
    munmap(subject->translator.shared, sizeof(struct shared));
    translator_close(&subject->translator);
    clients_close(&(struct clients){{subject->edges}});
    fixture_close(&subject->fixture);
}

static bool ask(struct subject *subject, uint64_t exit, uint64_t target,
                const struct code_sample *sample, uint64_t *answer)
{
    return translator_answer(&subject->translator, exit, target, sample, answer, &subject->error);
}

Test(translator, asks_for_bytes_outside_modules)
{
    struct subject subject;
    subject_open(&subject, "\xc3", 1);
    uint64_t answer;
    cr_assert(ask(&subject, DISPATCH_EXIT, 0x7f0000000000, NULL, &answer));
    cr_expect_eq(answer, ANSWER_SEND_CODE);
    cr_assert(ask(&subject, DISPATCH_EXIT, 0x7f0000000000, &(struct code_sample){0}, &answer));
    cr_expect_eq(answer, ANSWER_NOT_CODE);
    subject_close(&subject);
}

Test(translator, names_an_instruction_that_it_cannot_follow)
{
    struct subject subject;
    subject_open(&subject, "\x90\xcd\x80", 3);
    uint64_t answer;
    cr_assert(ask(&subject, DISPATCH_EXIT, CODE, NULL, &answer));
    uint64_t last = subject.translator.exit_count - 1 + EXIT_FIRST_FREE;
    cr_expect_not(ask(&subject, last, 0, NULL, &answer));
    cr_expect(strstr(subject.error.message, "module+0x1001"), "%s", subject.error.message);
    cr_expect_not(ask(&subject, last + 1, 0, NULL, &answer), "an exit that does not exist");
    subject_close(&subject);
}

Test(translator, survives_random_code_and_random_calls)
{
    static uint8_t noise[NOISE_BYTES];
    struct random random = {7};
    for (size_t i = 0; i < sizeof noise; i++)
        noise[i] = (uint8_t)random_below(&random, 256);
    struct subject subject;
    subject_open(&subject, noise, sizeof noise);

    size_t translated = 0;
    for (int i = 0; i < 20000 && translator_has_room(&subject.translator); i++) {
        uint32_t exits = (uint32_t)subject.translator.exit_count + EXIT_FIRST_FREE + 1;
        uint64_t exit = i % 3 ? random_below(&random, exits) : DISPATCH_EXIT, answer = 0;
        uint64_t target = (i % 4 ? CODE : 0x7f0000000000UL) + random_below(&random, NOISE_BYTES);
        struct code_sample sample = {noise + random_below(&random, NOISE_BYTES / 2),
                                     random_below(&random, CODE_SAMPLE_BYTES + 1)};
        if (!ask(&subject, exit, target, &sample, &answer) || answer == ANSWER_NOT_CODE)
            continue;
        bool is_cold = answer >= HOST_ADDRESS(cache.cold) && answer < subject.translator.cold.at;
        if (!is_cold && (answer < HOST_ADDRESS(cache.hot) || answer >= subject.translator.hot.at))
            cr_assert_fail("call %d was answered with %#lx", i, answer);
        translated++;
    }
    cr_expect_gt(translated, 10000);

    const struct cache *cache = &subject.translator.shared->cache;
    for (uint32_t i = 1; i < cache->point_count; i++)
        if (cache->points[i].host < cache->points[i - 1].host)
            cr_assert_fail("point %u is out of order", i);
    subject_close(&subject);
}
