#include "runtime/epoll.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/epoll.h>

#include "runtime/emulated.h"
#include "runtime/guest.h"
#include "runtime/polls.h"
#include "runtime/syscalls.h"

#define MODE_BITS ((uint32_t)(EPOLLET | EPOLLONESHOT | EPOLLEXCLUSIVE | EPOLLWAKEUP))

struct epoll_item {
    struct epoll_item *next;
    int fd;
    const struct file *file;
    struct epoll_event event;
    uint32_t changes_told; // for an edge-triggered one, as in struct file
};

long epoll_serve_create(struct thread *thread, struct syscall *call)
{
    struct guest *guest = thread->guest;
    bool has_flags = call->number == __NR_epoll_create1;
    int argument = (int)call->arg[0];
    if (has_flags ? argument & ~O_CLOEXEC : argument <= 0)
        return -EINVAL;
    if (!emulated_have_room(guest, 1))
        return syscalls_forward_unknown(thread, call);
    return descriptors_add(guest,
                           (struct file){FILE_EPOLL, .flags = O_RDWR | (has_flags ? argument : 0),
                                         .object = POOL_NEW(guest, struct epoll_set, NULL)});
}

static void remove_item(struct guest *guest, struct epoll_item **link)
{
    struct epoll_item *item = *link;
    *link = item->next;
    POOL_DELETE(guest, item);
}

// Removes the items of one file, or all.
static void remove_items(struct guest *guest, struct epoll_set *set, const struct file *file)
{
    for (struct epoll_item **link = &set->first; *link;) {
        if (!file || (*link)->file == file)
            remove_item(guest, link);
        else
            link = &(*link)->next;
    }
}

void epoll_forget(struct guest *guest, const struct file *file)
{
    FOR_EACH_FILE (other, &guest->state.descriptors)
        if (other->kind == FILE_EPOLL)
            remove_items(guest, other->object, file);
}

static bool watches(const struct file *outer, const struct file *inner)
{
    if (outer->kind != FILE_EPOLL)
        return false;
    for (const struct epoll_item *item = ((struct epoll_set *)outer->object)->first; item;
         item = item->next)
        if (item->file == inner || watches(item->file, inner))
            return true;
    return false;
}

static long change(struct guest *guest, struct file *epoll, int operation, struct epoll_item item)
{
    struct epoll_item **link = &((struct epoll_set *)epoll->object)->first;
    while (*link && ((*link)->fd != item.fd || (*link)->file != item.file))
        link = &(*link)->next;
    if (operation == EPOLL_CTL_ADD) {
        if (*link || watches(item.file, epoll))
            return *link ? -EEXIST : -ELOOP;
        *link = POOL_NEW(guest, struct epoll_item, .fd = item.fd, .file = item.file);
    } else if (operation != EPOLL_CTL_MOD && operation != EPOLL_CTL_DEL) {
        return -EINVAL;
    } else if (!*link) {
        return -ENOENT;
    } else if (operation == EPOLL_CTL_DEL) {
        remove_item(guest, link);
        return 0;
    }
    (*link)->event = (struct epoll_event){item.event.events | EPOLLERR | EPOLLHUP, item.event.data};
    (*link)->changes_told = item.file->changes - 1;
    emulated_note_change(guest, epoll);
    return 0;
}

static bool is_always_ready(const struct file *file)
{
    struct stat status = {0};
    if (file->kind != FILE_KERNEL)
        return !is_emulated(file) || !emulated_type(file)->poll;
    sys(fstat, file->fd, &status);
    return S_ISREG(status.st_mode) || S_ISDIR(status.st_mode) || file->random;
}

long epoll_serve_control(struct thread *thread, struct syscall *call)
{
    struct guest *guest = thread->guest;
    if (kernel_has_taken_over(guest))
        return forward(call);
    struct file *epoll = descriptors_file(guest, call->arg[0]);
    struct epoll_item item = {.fd = (int)call->arg[2],
                              .file = descriptors_file(guest, call->arg[2])};
    int operation = (int)call->arg[1];
    if (operation != EPOLL_CTL_DEL && copy_in(&item.event, call->arg[3], sizeof item.event))
        return -EFAULT;
    if (!epoll || !item.file)
        return -EBADF;
    if (is_always_ready(item.file))
        return -EPERM;
    if (epoll->kind != FILE_EPOLL || epoll == item.file)
        return -EINVAL;
    return is_emulated(item.file) || item.file->is_quiet ? change(guest, epoll, operation, item)
                                                         : syscalls_forward_unknown(thread, call);
}

static uint32_t news_of(struct thread *thread, const struct epoll_item *item)
{
    if ((item->event.events & EPOLLET) && item->changes_told == item->file->changes &&
        item->file->kind != FILE_EPOLL)
        return 0;
    return emulated_poll(thread, item->file, item->event.events & ~MODE_BITS) & item->event.events;
}

// Those that are told of go to the back, so that all get a turn.
static long collect(struct thread *thread, struct epoll_set *set, uint64_t address, int room)
{
    struct epoll_item *told = NULL, **told_end = &told, **link = &set->first;
    long count = 0;
    while (*link) {
        struct epoll_item *item = *link;
        struct epoll_event event = {count >= 0 && count < room ? news_of(thread, item) : 0,
                                    item->event.data};
        if (event.events &&
            copy_out(address + (uint64_t)count++ * sizeof event, &event, sizeof event))
            count = -EFAULT;
        if (!event.events || count < 0) {
            link = &item->next;
            continue;
        }
        item->changes_told = item->file->changes;
        if (item->event.events & EPOLLONESHOT)
            item->event.events &= MODE_BITS;
        *link = item->next;
        *told_end = item;
        told_end = &item->next;
    }
    *told_end = NULL;
    *link = told;
    return count;
}

long epoll_serve_wait(struct thread *thread, struct syscall *call)
{
    struct guest *guest = thread->guest;
    if (kernel_has_taken_over(guest))
        return forward(call);
    const struct file *file = descriptors_file(guest, call->arg[0]);
    if ((int)call->arg[2] <= 0 || !file || file->kind != FILE_EPOLL)
        return file || (int)call->arg[2] <= 0 ? -EINVAL : -EBADF;
    struct wait wait = {polls_deadline(guest, (int)call->arg[3]), .for_files = true};
    long result =
        call->number == __NR_epoll_pwait2
            ? clock_read_deadline(guest, CLOCK_MONOTONIC, false, call->arg[3], &wait.deadline)
            : 0;
    if (!result && call->number != __NR_epoll_wait && call->arg[4])
        result = signals_set_call_mask(thread, call->arg[4], call->arg[5]);
    if (!result)
        result = collect(thread, file->object, call->arg[1], (int)call->arg[2]);
    return result ? result : scheduler_wait(thread, wait);
}

static uint32_t poll_set(struct thread *thread, const struct file *file, uint32_t wanted)
{
    (void)wanted;
    for (const struct epoll_item *item = ((struct epoll_set *)file->object)->first; item;
         item = item->next)
        if (news_of(thread, item))
            return POLLIN | POLLRDNORM;
    return 0;
}

static void close_set(struct guest *guest, struct file *file)
{
    struct epoll_set *set = file->object;
    remove_items(guest, set, NULL);
    POOL_DELETE(guest, set);
}

static long make_real(struct guest *guest, struct file *file)
{
    (void)guest, (void)file;
    return sys(epoll_create1, 0);
}

void epoll_release(struct guest *guest, const struct epoll_set *set, int fd)
{
    for (const struct epoll_item *item = set->first; item; item = item->next) {
        const struct descriptors *all = &guest->state.descriptors;
        bool has_its_number = all->table[item->fd].file == item->file - all->files + 1;
        sys(epoll_ctl, fd, EPOLL_CTL_ADD,
            has_its_number ? item->fd : descriptors_number(all, item->file), &item->event);
    }
}

const struct file_type epoll_type = {
    S_IRUSR | S_IWUSR,
    .poll = poll_set,
    .close = close_set,
    .make_real = make_real,
};
