#include "runtime/native.h"

#include <asm/prctl.h>
#include <dlfcn.h>
#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "runtime/fuzzer.h"
#include "runtime/guest.h"
#include "runtime/loader.h"
#include "runtime/maps.h"
#include "runtime/placement.h"
#include "runtime/server.h"

enum {
    // The executable stays open under this number or a higher one. It is the last that fits the
    // kernel's smallest table, which every fork copies.
    EXECUTABLE_FD = 63,
    // glibc and musl both keep a thread's id within this many bytes of the thread pointer.
    THREAD_BLOCK_BYTES = 1024,
};

static uint64_t *find_auxiliary(uint64_t *stack, uint64_t type)
{
    uint64_t *word = stack + stack[0] + 2;
    while (*word++) {
    }
    while (word[0] != type && word[0] != AT_NULL)
        word += 2;
    return word[0] == type ? &word[1] : NULL;
}

// Before the loader.

// The kernel's break lies just past the runtime, with no room to grow. Where the kernel cannot move
// it, malloc falls back to mmap.
static void move_break(const uint64_t *initial_stack)
{
    const char *const *words = (const char *const *)initial_stack + 1;
    const char *last = words[initial_stack[0] - 1];
    uint64_t arguments_end = (uint64_t)last + string_length(last) + 1;
    struct prctl_mm_map map = {
        .start_code = RUNTIME_IMAGE,
        .end_code = RUNTIME_STATE,
        .start_data = RUNTIME_STATE,
        .end_data = RUNTIME_STATE,
        .start_brk = HEAP_BASE,
        .brk = HEAP_BASE,
        .start_stack = (uint64_t)initial_stack,
        .arg_start = (uint64_t)words[0],
        .arg_end = arguments_end,
        .env_start = arguments_end,
        .env_end = arguments_end,
        .exe_fd = -1U,
    };
    sys(prctl, PR_SET_MM, PR_SET_MM_MAP, &map, sizeof map);
}

static void replace_text(const struct mapping *mapping, const char *old, const char *new)
{
    size_t size = string_length(old) + 1;
    for (char *at = (char *)mapping->range.start; at + size <= (char *)mapping->range.end; at++) {
        if (!string_equal(old, at))
            continue;
        uint64_t page = page_down((uint64_t)at), length = (uint64_t)at + size - page;
        if (sys(mprotect, page, length, PROT_READ | PROT_WRITE) == 0)
            append_string(at, new);
        sys(mprotect, page, length, mapping->protection);
    }
}

// A dynamic loader learns $ORIGIN from the link /proc/self/exe, which leads to the runtime, and
// only privilege can change that. So our copy of the loader is made to read another link.
static void redirect_origin(struct range loader)
{
    static const char own_link[] = "/proc/self/exe";
    long opened = sys(open, SHARED->setup.executable, O_PATH | O_CLOEXEC);
    long fd = sys(fcntl, opened, F_DUPFD_CLOEXEC, EXECUTABLE_FD);
    sys(close, opened);
    char link[32];
    if (fd < 0 ||
        append_number(append_string(link, "/dev/fd/"), (uint64_t)fd) >= link + sizeof own_link)
        return;

    struct maps maps;
    maps_open(&maps);
    for (struct mapping mapping; maps_next(&maps, &mapping);)
        if (mapping.from_file && (mapping.protection & ~PROT_EXEC) == PROT_READ &&
            ranges_overlap(mapping.range, loader))
            replace_text(&mapping, own_link, link);
    maps_close(&maps);
}

void native_start(struct thread *thread, uint64_t *initial_stack)
{
    move_break(initial_stack);
    loader_load(thread, initial_stack);
    uint64_t *stack = (uint64_t *)thread->regs.rsp;
    const uint64_t *vdso = find_auxiliary(stack, AT_SYSINFO_EHDR);
    SHARED->server.vdso = vdso ? *vdso : 0;
    bool has_driver = SHARED->setup.input_route == INPUT_BY_DRIVER;
    if (thread->target == thread->guest->entry_point)
        native_jump(has_driver ? thread->target : (uint64_t)native_entry_point, stack, 0);

    // Should the loader give up, we will not hear what it says.
    char *complaint = SHARED->results.complaint;
    char *end = append_string(complaint, "its loader gave up (`truzz-pt run` shows why)");
    SHARED->results.complaint_size = (uint32_t)(end - complaint);

    // The loader ends by jumping to AT_ENTRY, so no code needs a breakpoint.
    redirect_origin(thread->guest->loader);
    placement_open(thread->guest->loader);
    if (!has_driver)
        *find_auxiliary(stack, AT_ENTRY) = (uint64_t)native_entry_point;
    native_jump(thread->target, stack, 0);
}

// At the entry point.

static void announce(const struct mapping *mapping)
{
    char link[64], path[PATH_BYTES];
    char *end = append_hex(append_string(link, "/proc/self/map_files/"), mapping->range.start);
    append_hex(append_string(end, "-"), mapping->range.end);
    long length = must(sys(readlink, link, path, sizeof path - 1), "name a library through /proc");
    path[length] = '\0';
    fuzzer_ask((struct question){CALL_MAPPED,
                                 {mapping->range.start, mapping->offset, MAPPED_BY_GUEST},
                                 .text = path,
                                 .text_size = (size_t)length + 1});
}

static void announce_libraries(void)
{
    struct maps maps;
    maps_open(&maps);
    for (struct mapping mapping; maps_next(&maps, &mapping);)
        if ((mapping.protection & PROT_EXEC) && mapping.from_file &&
            !ranges_overlap(mapping.range, RUNTIME_WINDOW))
            announce(&mapping);
    maps_close(&maps);
}

static void preload_libraries(void)
{
    for (uint64_t loaded = 0;; loaded++) {
        announce_libraries();
        void *(*guest_dlopen)(const char *, int) = (void *(*)(const char *, int))fuzzer_ask(
            (struct question){CALL_ENTRY_POINT, .arguments = {loaded}});
        if (!guest_dlopen)
            return;
        guest_dlopen(SHARED->setup.preload, RTLD_LAZY);
    }
}

// A dynamic program's libc has already noted the thread's id, which its own fork would renew. Left
// as it is, musl's abort would signal the server. Gives NULL if there is no such note.
static int32_t *find_thread_id(int32_t id)
{
    uint64_t block = 0;
    sys(arch_prctl, ARCH_GET_FS, &block);
    for (uint64_t at = block; block && at < block + THREAD_BLOCK_BYTES; at += sizeof(uint64_t)) {
        if (at % PAGE_BYTES == 0 && sys(msync, at, 1, MS_ASYNC) < 0)
            break; // unmapped
        if (*(int32_t *)at == id)
            return (int32_t *)at;
    }
    return NULL;
}

static void open_as(int fd, const char *path, int flags)
{
    long opened = must(sys(open, path, flags), "open the target's stdin or stdout");
    if (opened == fd)
        return;
    sys(dup2, opened, fd);
    sys(close, opened);
}

// Returns in each worker.
static void become_server(struct guest *guest)
{
    const struct setup *setup = &SHARED->setup;
    preload_libraries();
    SHARED->server.pid = (int32_t)sys(getpid);
    int32_t *thread_id = find_thread_id(SHARED->server.pid);
    uint64_t blocked;
    sys(rt_sigprocmask, SIG_BLOCK, NULL, &blocked, sizeof blocked);

    inherited_add_everything(&guest->snapshot.inherited);
    server_fork_workers(&guest->snapshot.inherited);
    if (thread_id)
        *thread_id = (int32_t)sys(gettid);
    if (setup->input_route == INPUT_ON_STDIN)
        open_as(STDIN_FILENO, setup->input_path, O_RDONLY);
    if (setup->muted) {
        open_as(STDOUT_FILENO, "/dev/null", O_RDWR);
        open_as(STDERR_FILENO, "/dev/null", O_RDWR);
    }
    sys(rt_sigprocmask, SIG_SETMASK, &blocked, NULL, sizeof blocked);
}

void native_reach_entry_point(uint64_t *stack, uint64_t finalizer)
{
    struct guest *guest = (struct guest *)RUNTIME_STATE;
    *find_auxiliary(stack, AT_ENTRY) = guest->entry_point;
    become_server(guest);
    native_jump(guest->entry_point, stack, finalizer);
}

long native_serve_driver(enum driver_request request, uint64_t first, uint64_t second)
{
    (void)second;
    if (request == DRIVER_GIVE_UP)
        give_up_saying((const char *)first);
    if (request == DRIVER_ENTER)
        become_server((struct guest *)RUNTIME_STATE);
    return 0;
}
