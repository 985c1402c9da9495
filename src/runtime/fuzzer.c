#include "runtime/fuzzer.h"

#include "abi/spin.h"
#include "runtime/lock.h"

static uint64_t post(struct mailbox *box, const struct question *question)
{
    lock(&box->lock);
    box->kind = question->kind;
    memcpy(box->arguments, question->arguments, sizeof box->arguments);
    if (question->text)
        memcpy(box->text, question->text, question->text_size);
    // Pairs with the fuzzer's load of `asked`, which follows its load of the doorbell.
    atomic_store(&box->asked, 1);
    atomic_fetch_add(&SHARED->doorbell, 1);
    sys(futex, &SHARED->doorbell, FUTEX_WAKE, 1);
    spin_while(&box->asked, 1, &SHARED->target_core, SHARED->fuzzer_core);

    // Pairs with the fuzzer's store of 0, which follows the answer and any code that it wrote.
    while (atomic_load(&box->asked))
        sys(futex, &box->asked, FUTEX_WAIT, 1);
    uint64_t answer = box->answer;
    unlock(&box->lock);
    return answer;
}

uint64_t fuzzer_ask(struct question question)
{
    return post(&SHARED->calls, &question);
}

uint64_t fuzzer_await_order(enum call_kind kind, uint64_t argument)
{
    return post(&SHARED->server.calls, &(struct question){.kind = kind, .arguments = {argument}});
}

void give_up(const char *what, long result)
{
    for (;;)
        fuzzer_ask((struct question){
            CALL_GIVE_UP, {(uint64_t)-result}, .text = what, .text_size = string_length(what) + 1});
}

void give_up_saying(const char *message)
{
    size_t size = smaller(string_length(message) + 1, PATH_BYTES);
    for (;;)
        fuzzer_ask((struct question){CALL_GIVE_UP_SAYING, .text = message, .text_size = size});
}

long must(long result, const char *what)
{
    if (result < 0)
        give_up(what, result);
    return result;
}
