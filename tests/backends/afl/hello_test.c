// Handshakes, written word by word as AFL++'s run-time writes them.
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include <criterion/criterion.h>

#include "backends/afl/afl_hello.h"
#include "base/memory.h"
#include "base/random.h"

#define NEW_HELLO 0x41464c01U
#define TOKENS    0x63626103U // "abc", after its size

struct talk {
    bool ok;
    struct afl_hello hello;
    struct error error;
    uint32_t reply; // 0 if there was none
};

static struct talk hold(const uint32_t *words, size_t count)
{
    int ends[2];
    cr_assert_eq(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    cr_assert_eq(write(ends[1], words, count * sizeof *words), (ssize_t)(count * sizeof *words));
    shutdown(ends[1], SHUT_WR);
    struct talk talk = {0};
    talk.ok = afl_hello_open(&talk.hello, &(struct afl_wire){.socket = ends[0]}, &talk.error);
    recv(ends[1], &talk.reply, sizeof talk.reply, MSG_DONTWAIT);
    close(ends[0]);
    close(ends[1]);
    return talk;
}

#define HOLD(...) hold((const uint32_t[]){__VA_ARGS__}, COUNT_OF(((const uint32_t[]){__VA_ARGS__})))

static void expect_refusal(struct talk talk, const char *words)
{
    cr_assert_not(talk.ok);
    cr_expect_not_null(strstr(talk.error.message, words), "%s", talk.error.message);
}

static void expect_all_options(struct talk talk, uint32_t reply)
{
    cr_assert(talk.ok, "%s", talk.error.message);
    cr_expect_eq(talk.reply, reply);
    cr_expect_eq(talk.hello.map_size, 1000);
    cr_expect(talk.hello.shared_input);
    uint32_t offset = 0;
    const uint8_t *token;
    cr_assert_eq(afl_hello_next_token(&talk.hello, &offset, &token), 3);
    cr_expect_eq(memcmp(token, "abc", 3), 0);
    cr_expect_eq(afl_hello_next_token(&talk.hello, &offset, &token), 0);
    afl_hello_close(&talk.hello);
}

Test(afl_hello, the_old_protocol_gets_an_answer_only_if_it_waits_for_one)
{
    static const struct {
        uint32_t hello, map_size;
    } cases[] = {
        {0, 65536},
        {0x41414141, 65536}, // AFL's own run-time sends whatever was in a variable
        {0xc2000001 | 999 << 1, 1000},
        {0xcf000001 | 999 << 1, 1000},
        {0xc0ffffff, 8 << 20},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct talk talk = HOLD(cases[i].hello);
        cr_assert(talk.ok, "%s", talk.error.message);
        cr_expect_eq(talk.hello.map_size, cases[i].map_size);
        cr_expect_not(talk.hello.shared_input || talk.hello.new_protocol);
        cr_expect_eq(talk.reply, 0);
    }
}

Test(afl_hello, all_that_is_offered_is_accepted)
{
    expect_all_options(HOLD(0xd3000001 | 999 << 1, 4, TOKENS), 0x91000001);
    expect_all_options(HOLD(NEW_HELLO, 0x803, 1000, 4, TOKENS, NEW_HELLO), ~NEW_HELLO);
}

Test(afl_hello, complaints_come_with_remedies)
{
    expect_refusal(HOLD(0xf800008f | 1 << 8), "4.20");
    expect_refusal(HOLD(0xf800008f | 8 << 8), "raise -m");
    expect_refusal(HOLD(0xeffe0002), "AFL_LLVM_MAP_ADDR");
    expect_refusal(HOLD(0xeffe0004), "USEMMAP");
    expect_refusal(HOLD(0x91000001, 0xf800008f | 4 << 8), "shared memory");
}

Test(afl_hello, what_we_cannot_follow_is_refused)
{
    expect_refusal(HOLD(NEW_HELLO + 1), "version 2");
    expect_refusal(HOLD(NEW_HELLO, 0x5, 1000, 77, NEW_HELLO), "options that we do not know");
    expect_refusal(HOLD(NEW_HELLO, 0x1, 0, NEW_HELLO), "0 slots");
    expect_refusal(HOLD(NEW_HELLO, 0x1, AFL_MAX_MAP_SIZE + 1, NEW_HELLO), "slots");
    expect_refusal(HOLD(NEW_HELLO, 0x801, 1000, 1 << 24), "dictionary");
    expect_refusal(HOLD(NEW_HELLO, 0x801, 1000, 8, TOKENS), "broke off");
}

Test(afl_hello, any_words_give_a_refusal_or_a_sound_hello)
{
    static const uint32_t likely[] = {NEW_HELLO, 0x1, 0x803, 0xd1000101, 4, 8, 3, TOKENS, 0};
    struct random random = {1};
    size_t tokens = 0;
    for (int round = 0; round < 3000; round++) {
        uint32_t words[8];
        for (size_t i = 0; i < COUNT_OF(words); i++)
            words[i] = random_one_in(&random, 8) ? (uint32_t)random_next(&random)
                                                 : likely[random_below(&random, COUNT_OF(likely))];
        struct talk talk = hold(words, 1 + random_below(&random, COUNT_OF(words)));
        if (!talk.ok)
            continue;
        const struct afl_hello *hello = &talk.hello;
        cr_assert(hello->map_size > 0 && hello->map_size <= AFL_MAX_MAP_SIZE);
        const uint8_t *token;
        for (uint32_t offset = 0, size; (size = afl_hello_next_token(hello, &offset, &token));) {
            cr_assert_leq(token + size, hello->dictionary + hello->dictionary_size);
            tokens++;
        }
        afl_hello_close(&talk.hello);
    }
    cr_expect_gt(tokens, 0);
}
