// Built with the real afl-cc, as a plain program, a persistent one or a libFuzzer harness.
#include <fcntl.h>

#include "parser.h"

#if defined(HARNESS)

int LLVMFuzzerTestOneInput(const unsigned char *data, size_t size)
{
    return parse(data, size);
}

#elif defined(STOPPING_DRIVER)

// Behaves as the driver for libFuzzer harnesses has since AFL++ 4.05c.
__AFL_FUZZ_INIT();

int main(int argc, char **argv)
{
    unsigned char data[64];
    if (argc > 1) {
        ssize_t size = read(open(argv[1], O_RDONLY), data, sizeof data);
        parse(data, size < 0 ? 0 : (size_t)size);
        return puts("Execution successful.") < 0;
    }
    __AFL_INIT();
    if (!getenv("__AFL_SHM_ID"))
        raise(SIGSTOP);
    while (__AFL_LOOP(1000))
        parse(__AFL_FUZZ_TESTCASE_BUF, (size_t)__AFL_FUZZ_TESTCASE_LEN);
    return 0;
}

#elif defined(PERSISTENT)

__AFL_FUZZ_INIT();

int main(void)
{
    __AFL_INIT();
    const unsigned char *data = __AFL_FUZZ_TESTCASE_BUF;
    while (__AFL_LOOP(1000))
        parse(data, (size_t)__AFL_FUZZ_TESTCASE_LEN);
    return 0;
}

#else

int main(int argc, char **argv)
{
    unsigned char data[64];
    ssize_t size = read(argc > 1 ? open(argv[1], O_RDONLY) : STDIN_FILENO, data, sizeof data);
    return size < 0 ? 1 : parse(data, (size_t)size);
}

#endif
