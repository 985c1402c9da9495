// The input has a letter for how a block is made, and one for how it is released. Before that,
// exceptions leave frames whose words are then used again.
#include <new>
#include <stdexcept>

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

#ifdef OWN_OPERATORS
void *operator new(size_t size)
{
    return malloc(size);
}
#endif

static void *hidden(void *pointer)
{
    __asm__ volatile("" : "+r"(pointer) : : "memory");
    return pointer;
}

static NOINLINE void descend(int depth)
{
    char room[40];
    if (depth == 0 && hidden(room))
        throw std::runtime_error("up");
    if (depth > 0)
        descend(depth - 1);
    hidden(room);
}

static NOINLINE void fill_frame()
{
    char room[2000];
    memset(hidden(room), 1, sizeof room - 1);
    hidden(room);
}

static NOINLINE void catch_and_jump(int depth)
{
    try {
        descend(depth);
    } catch (const std::exception &) {
    }
    fill_frame();
}

static void *make(char way)
{
    switch (way) {
    case 'n':
        return operator new(8);
    case 'N':
        return operator new[](8);
    case 't':
        return operator new(8, std::nothrow);
    case 'T':
        return operator new[](8, std::nothrow);
    case 'a':
        return operator new(8, std::align_val_t(64));
    case 'A':
        return operator new[](8, std::align_val_t(64));
    default:
        return malloc(8);
    }
}

static void release(char way, void *block)
{
    switch (way) {
    case 'n':
        return operator delete(block);
    case 'N':
        return operator delete[](block);
    case 't':
        return operator delete(block, 8);
    case 'T':
        return operator delete[](block, 8);
    case 'a':
        return operator delete(block, std::align_val_t(64));
    case 'A':
        return operator delete[](block, std::align_val_t(64));
    default:
        return free(block);
    }
}

int main()
{
    char ways[2];
    if (read(STDIN_FILENO, ways, 2) != 2)
        return 1;
    for (int depth = 0; depth < 4; depth++)
        catch_and_jump(depth);
    release(ways[1], hidden(make(ways[0])));
    return 0;
}
