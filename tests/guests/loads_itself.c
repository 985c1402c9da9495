// Does a loader's work: on an 'm' it maps a program's file as code, and on a 'u' it unpacks many
// blocks of code and runs them.
#include "guest.h"

enum {
    BLOCKS = 1000
};

int main(int argc, char **argv)
{
    struct input input = read_input(argc, argv);
    if (input.bytes[0] == 'm')
        EXPECT(mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE, open("/bin/true", O_RDONLY),
                    0) != MAP_FAILED);
    if (input.bytes[0] == 'u') {
        unsigned char *code = map_pages(1, PROT_READ | PROT_WRITE | PROT_EXEC);
        for (size_t i = 0; i < BLOCKS; i++)
            code[2 * i] = 0xeb;    // jmp to the next
        code[2UL * BLOCKS] = 0xc3; // ret
        ((void (*)(void))code)();
    }
    printf("%u\n", digest(&input));
}
