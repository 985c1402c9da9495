#include "triage/shrink.h"

#include <criterion/criterion.h>
#include <string.h>

#include "abi/session.h"
#include "base/random.h"

// Wants a '<', and a '>' exactly three bytes on.
static bool test(void *context, const struct input *candidates, size_t count, size_t *first,
                 struct error *error)
{
    (void)context, (void)error;
    for (*first = 0; *first < count; ++*first) {
        const struct input *input = &candidates[*first];
        for (uint32_t i = 0; i + 3 < input->size; i++)
            if (input->data[i] == '<' && input->data[i + 3] == '>')
                return true;
    }
    return true;
}

static struct shrink haystack(struct random *random, uint8_t data[static 3000])
{
    uint32_t size = 4 + random_below(random, 2996), at = random_below(random, size - 3);
    for (uint32_t i = 0; i < size; i++)
        data[i] = (uint8_t)('a' + random_below(random, 26));
    data[at] = '<';
    data[at + 3] = '>';
    return (struct shrink){data, size, .test = test};
}

Test(shrink, leaves_what_matters_in_few_tries)
{
    struct random random = {4};
    for (int round = 0; round < 100; round++) {
        uint8_t data[3000];
        struct error error;
        struct shrink shrink = haystack(&random, data);
        cr_assert(shrink_run(&shrink, &error));
        cr_assert(shrink.size == 4 && memcmp(data, "<00>", 4) == 0);
        cr_assert_lt(shrink.tries, 150);
    }
}

static bool for_five_tries(void *watcher, const struct shrink *shrink)
{
    (void)watcher;
    return shrink->tries < 5;
}

Test(shrink, keeps_the_best_so_far_when_halted)
{
    uint8_t data[3000];
    struct error error;
    struct shrink shrink = haystack(&(struct random){5}, data);
    uint32_t before = shrink.size;
    size_t first;
    shrink.proceed = for_five_tries;
    cr_assert(shrink_run(&shrink, &error));
    cr_expect(shrink.size > 4 && shrink.size < before);
    cr_expect(test(NULL, &(struct input){data, shrink.size}, 1, &first, &error) && first == 0);
}

static bool has_two_messages(void *context, const struct input *candidates, size_t count,
                             size_t *first, struct error *error)
{
    (void)context, (void)error;
    for (*first = 0; *first < count; ++*first) {
        unsigned found = 0;
        struct session_message message;
        for (uint32_t offset = 0;
             session_next(candidates[*first].data, candidates[*first].size, &offset, &message);)
            found += message.size == 3 && memcmp(message.bytes, "yes", 3) == 0;
        if (found == 2)
            break;
    }
    return true;
}

static bool has_tries_left(void *watcher, const struct shrink *shrink)
{
    (void)watcher;
    return shrink->tries < 12;
}

Test(shrink, removes_whole_messages_first)
{
    uint8_t data[] = "a" SESSION_SEPARATOR "yes" SESSION_SEPARATOR "bb" SESSION_SEPARATOR
                     "ccccc" SESSION_SEPARATOR "yes" SESSION_SEPARATOR "d";
    const char expected[] = "yes" SESSION_SEPARATOR "yes";
    struct shrink shrink = {data, sizeof data - 1, .is_session = true, .test = has_two_messages,
                            .proceed = has_tries_left};
    cr_assert(shrink_run(&shrink, &(struct error){0}));
    cr_assert_eq(shrink.size, strlen(expected));
    cr_expect_arr_eq(data, expected, shrink.size);
}
