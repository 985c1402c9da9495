// Takes "WAY SIZE REACH": makes a block of SIZE bytes, and touches it in that way so that the last
// byte touched is number REACH. The block holds a string that ends there, if it can.
#include <sys/uio.h>
#include <wchar.h>

#include "guests/guest.h"

enum {
    ROOM = 8192,
    UNSUPPORTED_STATUS = 77,
};

struct job {
    const char *way;
    char *block, *end;
    size_t reach;
    char *twin, *spare; // outside the heap: the same string, and an empty one
};

#define WAY(name, action)                                                                          \
    if (strcmp(job->way, name) == 0) {                                                             \
        action;                                                                                    \
        return 1;                                                                                  \
    }

#define USE(value) __asm__ volatile("" : : "r"(value))

// The end of the bytes is in rdx, their start in rsi and rdi, and their number in rcx.
#define ASM(code)                                                                                  \
    do {                                                                                           \
        char *from = job->block, *to = job->block, *end = job->end;                                \
        size_t count = job->reach;                                                                 \
        __asm__ volatile(".intel_syntax noprefix\n" code "\n.att_syntax"                           \
                         : "+S"(from), "+D"(to), "+d"(end), "+c"(count)                            \
                         : "b"(job->twin)                                                          \
                         : "rax", "r12", "r13", "xmm0", "xmm9", "memory", "cc");                   \
    } while (0)

static int by_plain_instruction(const struct job *job)
{
    WAY("load1", ASM("mov al, [rdx - 1]"))
    WAY("load2", ASM("movzx eax, word ptr [rdi + rcx - 2]"))
    WAY("load4", ASM("lea r12, [rdx - 12]; mov r13d, 1; cmp eax, [r12 + r13 * 8]"))
    WAY("load8", ASM("push [rdx - 8]; pop rax"))
    WAY("load10", ASM("fld tbyte ptr [rdx - 10]; fstp st"))
    WAY("load16", ASM("movups xmm0, [rdx - 16]"))
    WAY("scan16", ASM("pcmpeqb xmm0, [rdx - 16]"))
    WAY("load32", ASM("vmovups ymm0, [rdx - 32]"))
    WAY("store1", ASM("stc; mov byte ptr [rdx - 1], 0; jc 1f; ud2; 1:"))
    WAY("store4", ASM("lock inc dword ptr [rdx - 4]"))
    WAY("store16", ASM("movups [rdx - 16], xmm0"))
    WAY("movsb", ASM("mov rsi, rbx; lea rdi, [rdx - 1]; movsb"))
    WAY("rep-movs-from", ASM("mov rdi, rbx; rep movsb"))
    WAY("rep-movs-to", ASM("mov rsi, rbx; rep movsb"))
    WAY("rep-stos", ASM("lea rdi, [rdx - 24]; mov ecx, 3; rep stosq"))
    WAY("rep-stos-down", ASM("lea rdi, [rdx - 1]; std; rep stosb; cld"))
    WAY("repe-cmps", ASM("mov rdi, rbx; repe cmpsb"))
    WAY("repne-scas", ASM("xor eax, eax; or rcx, -1; repne scasb"))
    WAY("hints", ASM("prefetcht0 [rdx]; nop dword ptr [rdx]; lea rax, [rdx]; mov al, [rdx - 1]"))
    return 0;
}

// Each mask selects the first element or two, and the rest lies beyond the end.
static int by_masked_instruction(const struct job *job)
{
#define SIGNS "or eax, -1; vmovd xmm9, eax;"
#define BITS  "mov eax, 3; kmovw k3, eax;"
    WAY("vmaskmov-load", ASM(SIGNS "vmaskmovps ymm0, ymm9, [rdx - 4]"))
    WAY("vmaskmov-store", ASM(SIGNS "vmaskmovps [rdx - 4], ymm9, ymm0"))
    WAY("maskmovdqu", ASM(SIGNS "lea rdi, [rdx - 4]; maskmovdqu xmm0, xmm9"))
    if (strncmp(job->way, "avx512", 6) == 0 && !__builtin_cpu_supports("avx512bw"))
        exit(UNSUPPORTED_STATUS);
    WAY("avx512-load", ASM(BITS "vmovdqu8 zmm0%{k3%}, [rdx - 2]"))
    WAY("avx512-store", ASM(BITS "vmovdqu32 [rdx - 8]%{k3%}, zmm0"))
    WAY("avx512-whole", ASM("vmovdqu64 [rdx - 64], zmm0"))
    WAY("avx512-compress", ASM("mov eax, 0x8100; kmovw k3, eax; vpcompressd [rdx - 8]%{k3%}, zmm0"))
    return 0;
}

static int by_reading_routine(const struct job *job)
{
    const char *block = job->block;
    size_t reach = job->reach;
    WAY("memcpy-from", USE(memcpy(job->spare, block, reach)))
    WAY("memcmp", USE(memcmp(block, job->twin, reach)))
    WAY("memchr", USE(memchr(block, 0, ROOM)))
    WAY("memrchr", USE(memrchr(block, 'z', reach)))
    WAY("rawmemchr", USE(rawmemchr(block, 0)))
    WAY("strlen", USE(strlen(block)))
    WAY("strnlen", USE(strnlen(block, reach)))
    WAY("strchr", USE(strchr(block, 'z')))
    WAY("strrchr", USE(strrchr(block, 'a')))
    WAY("strcmp", USE(strcmp(job->twin, block)))
    WAY("strncmp", USE(strncmp(block, job->twin, reach)))
    WAY("strcasecmp", USE(strcasecmp(block, job->twin)))
    WAY("strncasecmp", USE(strncasecmp(block, job->twin, ROOM)))
    WAY("strspn", USE(strspn(block, "abcdefghijklmnopqrstuvwxyz")))
    WAY("strcspn", USE(strcspn(block, "xyz")))
    WAY("strpbrk", USE(strpbrk(block, "0123456789ABCDEFGHIJ")))
    WAY("strstr", USE(strstr(block, "ab")))
    WAY("strcpy-from", USE(stpcpy(job->spare, block)))
    WAY("strdup", free(strdup(block)))
    WAY("printf", USE(snprintf(job->spare, ROOM, "<%s>", block)))
    WAY("write", USE(write(STDOUT_FILENO, block, reach)))
    return 0;
}

static int by_writing_routine(const struct job *job)
{
    char *block = job->block;
    size_t reach = job->reach;
    struct iovec parts[] = {{job->spare, 3}, {block, reach}};
    WAY("memcpy", USE(memcpy(block, job->twin, reach)))
    WAY("mempcpy", USE(mempcpy(block, job->twin, reach)))
    WAY("memmove", USE(memmove(block + 1, block, reach - 1)))
    WAY("memset", USE(memset(block, 0, reach)))
    WAY("wmemset", USE(wmemset((wchar_t *)(block + reach % 4), 0, reach / 4)))
    WAY("stpcpy", USE(stpcpy(block, job->twin)))
    WAY("strncpy", USE(strncpy(block, "", reach)))
    WAY("strncat", (block[1] = '\0', ({ USE(strncat(block, job->twin, reach - 2)); })))
    WAY("sprintf", USE(snprintf(block, ROOM, "%s", job->twin)))
    WAY("read", USE(read(open("/dev/zero", O_RDONLY), block, reach)))
    WAY("readv", USE(readv(open("/dev/zero", O_RDONLY), parts, 2)))
    return 0;
}

int main(int argc, char **argv)
{
    static char twin[ROOM], spare[ROOM];
    struct input input = read_input(argc, argv);
    char *way = (char *)input.bytes, *rest = strchr(way, ' ');
    EXPECT(rest);
    *rest++ = '\0';
    size_t size = strtoul(rest, &rest, 10), reach = strtoul(rest, NULL, 10);

    char *block = memset(malloc(size), 'a', size);
    memset(twin, 'a', reach - 1);
    if (reach <= size)
        block[reach - 1] = '\0';
    struct job job = {way, block, block + reach, reach, twin, spare};
    EXPECT(by_plain_instruction(&job) || by_masked_instruction(&job) || by_reading_routine(&job) ||
           by_writing_routine(&job));
    free(block);
    return 0;
}
