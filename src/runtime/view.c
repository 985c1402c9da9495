#include "runtime/view.h"

#include <sys/mman.h>

#include "runtime/fuzzer.h"
#include "runtime/guest.h"
#include "runtime/slowdowns.h"

enum {
    UNCHECKED_UNMAPS = 63, // for each that closes the window, which takes some 4 microseconds
};

void view_open(struct guest *guest)
{
    // Moving no bytes of a shared mapping maps it a second time.
    must(sys(mremap, guest->view, 0, sizeof guest->view, MREMAP_MAYMOVE | MREMAP_FIXED,
             INPUT_WINDOW),
         "map a window for the input");
    sys(mprotect, INPUT_WINDOW, sizeof guest->view, PROT_READ);
}

static void set_protection(struct guest *guest, int protection)
{
    guest->window.closed = protection == PROT_NONE;
    sys(mprotect, INPUT_WINDOW, sizeof guest->view, protection);
}

uint64_t view_show(struct guest *guest, const uint8_t *data, size_t size, size_t length)
{
    // All processes share the window.
    if (guest->state.viewed || guest->irreversible || length > VIEW_BYTES)
        return 0;
    if (guest->window.closed)
        set_protection(guest, PROT_READ);
    uint8_t *start = guest->view + sizeof guest->view - length;
    memcpy(start, data, size);
    memset(start + size, 0, length - size);
    guest->state.viewed = length;
    return INPUT_WINDOW_END - length;
}

static void unmap(struct guest *guest)
{
    guest->state.viewed = 0;
    bool samples =
        SHARED->setup.favours_speed && !guest->irreversible && !guest->used_closed_window;
    if (samples && guest->window.unchecked) {
        guest->window.unchecked--;
        return;
    }
    guest->window.unchecked = UNCHECKED_UNMAPS;
    set_protection(guest, PROT_NONE);
}

bool view_absorbs(struct guest *guest, const struct syscall *call)
{
    uint64_t length = guest->state.viewed;
    struct range shown = {INPUT_WINDOW_END - length, INPUT_WINDOW_END};
    struct range named = {call->arg[0], call->arg[0] + page_up(call->arg[1])};
    if (!length || guest->state.view_replaced || !ranges_overlap(shown, named))
        return false;
    if (call->number == __NR_madvise)
        return true;
    if (call->number == __NR_munmap && named.start == shown.start && named.end == shown.end) {
        unmap(guest);
        return true;
    }

    slowdowns_need_fork(guest, SLOWDOWN_CALL);
    guest->state.view_replaced = true;
    must(sys(mmap, shown.start, length, PROT_READ | PROT_WRITE,
             MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1),
         "copy the mapped input");
    memcpy((void *)shown.start, guest->view + sizeof guest->view - length, length);
    sys(mprotect, shown.start, length, PROT_READ);
    return false;
}

void view_note_fault(struct guest *guest, uint64_t address)
{
    if (guest->window.closed &&
        range_holds((struct range){INPUT_WINDOW, INPUT_WINDOW_END}, address))
        guest->used_closed_window = true;
}
