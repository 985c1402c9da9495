// Maps a file over a function of its own that has already run: as code on an 'f', and on a 'p' as
// data that then becomes code.
#include "guest.h"

int constant(void);
__asm__(".text\n"
        ".balign 4096\n"
        "constant: mov $7, %eax\n"
        "ret\n"
        ".balign 4096");

int main(int argc, char **argv)
{
    struct input input = read_input(argc, argv);
    EXPECT(constant() == 7);
    unsigned char first = input.bytes[0], code[] = {0xb8, first, 0, 0, 0, 0xc3};
    if (first == 'f' || first == 'p') {
        int fd = memfd_create("code", 0), protection = PROT_READ | (first == 'f' ? PROT_EXEC : 0);
        EXPECT(write(fd, code, sizeof code) == sizeof code);
        EXPECT(mmap(constant, PAGE, protection, MAP_PRIVATE | MAP_FIXED, fd, 0) == constant);
        EXPECT(mprotect(constant, PAGE, PROT_READ | PROT_EXEC) == 0);
    }
    printf("%d\n", constant());
}
