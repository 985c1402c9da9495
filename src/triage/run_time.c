#include "triage/run_time.h"

#include <Zydis/Zydis.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"

enum {
    ENTRY_INSTRUCTIONS = 24,   // before the call in _start, at most
    START_INSTRUCTIONS = 2000, // in __libc_start_main, at most
    ENTRY_BYTES = 128,         // of _start and the stub beside it, which is libc's too
    START_REACH = 16 << 10,    // bytes of local functions before it, at most
};

// What stands between a program and its crash when libc is linked in.
static const char *const run_time_functions[] = {
    "raise",
    "gsignal",
    "abort",
    "abort.cold",
    "*pthread_kill*",
    "__assert*",
    "__libc_*",
    "__stack_chk_*",
    "__fortify_fail",
    "__*_chk",
    "__chk_fail",
    "malloc",
    "calloc",
    "realloc",
    "free",
    "cfree",
    "_int_*",
    "malloc_printerr",
    "malloc_consolidate",
    "unlink_chunk*",
    "munmap_chunk",
    "__mem*",
    "__str*",
    "memcpy",
    "memmove",
    "memset",
    "strlen",
    "strcpy",
    "__asan*",
    "_ZN6__asan*",
    "_ZN11__sanitizer*",
    "__interceptor_*",
    "exit",
    "_exit",
    "_Exit",
    "quick_exit",
    "__run_exit_handlers",
    "kill",
    "mmap",
    "mmap64",
    "mremap",
    "brk",
    "sbrk",
    "sysmalloc*",
    "__glibc_morecore",
    "_Zn[wa]m*",
    "__cxa_*",
    "_ZSt9terminatev",
    "_ZN10__cxxabiv1*",
};

// Mangled in the old way or, from `_R`, in the new.
static const char *const rust_functions[] = {
    "_ZN3std*",        "_ZN4core*",        "_ZN5alloc*",        "_ZN*$LT$std..*",
    "_ZN*$LT$core..*", "_ZN*$LT$alloc..*", "_ZN*panic_unwind*", "_ZN*panic_abort*",
    "rust_*",          "__rust_*",
};
static const char *const rust_crates[] = {"3std",      "4core",          "5alloc",
                                          "7___rustc", "12panic_unwind", "11panic_abort"};

static bool matches(const char *name, const char *const *globs, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (fnmatch(globs[i], name, 0) == 0)
            return true;
    return false;
}

bool run_time_has(const char *name)
{
    return matches(name, run_time_functions, COUNT_OF(run_time_functions));
}

// In the new mangling the first crate is the function's own: Cs HASH _ LENGTH NAME.
bool run_time_is_rust(const char *name)
{
    const char *root = strncmp(name, "_R", 2) == 0 ? strstr(name, "Cs") : NULL;
    const char *crate = root ? strchr(root, '_') : NULL;
    for (size_t i = 0; crate && i < COUNT_OF(rust_crates); i++)
        if (strncmp(crate + 1, rust_crates[i], strlen(rust_crates[i])) == 0)
            return true;
    return matches(name, rust_functions, COUNT_OF(rust_functions));
}

static bool holds_glibc(const struct image *image)
{
    static const char variable[] = "GLIBC_TUNABLES";
    for (size_t i = 0; !image->first_library && i < image->segment_count; i++)
        if (memmem(image->segments[i].bytes, image->segments[i].file_size, variable,
                   sizeof variable))
            return true;
    return false;
}

// The lowest target from `least` on, of the direct calls in some instructions; or UINT64_MAX.
static uint64_t lowest_callee(const struct image *image, uint64_t address, int count,
                              uint64_t least)
{
    uint64_t lowest = UINT64_MAX;
    ZydisDisassembledInstruction next;
    for (const struct segment *code; count-- && (code = image_segment_at(image, address));) {
        uint64_t offset = address - code->address;
        if (!ZYAN_SUCCESS(ZydisDisassembleIntel(ZYDIS_MACHINE_MODE_LONG_64, address,
                                                code->bytes + offset, code->file_size - offset,
                                                &next)) ||
            next.info.mnemonic == ZYDIS_MNEMONIC_HLT)
            break;
        address += next.info.length;
        uint64_t target = address + next.info.raw.imm[0].value.u;
        if (next.info.mnemonic == ZYDIS_MNEMONIC_CALL && next.info.raw.imm[0].is_relative &&
            target >= least)
            lowest = MIN(lowest, target);
    }
    return lowest;
}

// Linkers put libc after the objects that need it. It begins with __libc_start_main, which the
// entry point calls, and the local functions of that. Only its rarely run code, such as abort, goes
// before the program's.
uint64_t run_time_start(const struct image *image)
{
    if (!holds_glibc(image))
        return 0;
    uint64_t start = lowest_callee(image, image->entry, ENTRY_INSTRUCTIONS, image->entry);
    if (start == UINT64_MAX)
        return 0;
    uint64_t least = MAX(image->entry + ENTRY_BYTES, start - MIN(start, START_REACH));
    uint64_t callee = lowest_callee(image, start, START_INSTRUCTIONS, least);
    return MIN(start, callee);
}
