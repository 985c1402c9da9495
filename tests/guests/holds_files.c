// A library whose constructor opens, locks and maps things, which every run must find as it left
// them. Each run then changes them all.
#include <sys/file.h>

#include "guest.h"

static int plain, locked;
static char path[64]; // of `locked`
static volatile char *counter;

static __attribute__((constructor)) void set_up(void)
{
    plain = open("/usr", O_RDONLY);
    locked = memfd_create("locked", 0);
    snprintf(path, sizeof path, "/proc/self/fd/%d", locked);
    EXPECT(fcntl(locked, F_SETLK, &(struct flock){.l_type = F_WRLCK}) == 0);
    EXPECT(flock(locked, LOCK_EX) == 0);
    counter = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    EXPECT(counter != MAP_FAILED);
    *counter = 7;
}

static __attribute__((destructor)) void check_and_spoil(void)
{
    EXPECT((*counter)++ == 7);
    EXPECT(lseek(locked, 1, SEEK_CUR) == 1);
    EXPECT(!(fcntl(plain, F_GETFL) & O_NONBLOCK) && fcntl(plain, F_SETFL, O_NONBLOCK) == 0);
    EXPECT(fcntl(locked, F_SETLK, &(struct flock){.l_type = F_WRLCK}) == 0);
    EXPECT(flock(open(path, O_RDONLY), LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK);
    EXPECT(flock(locked, LOCK_UN) == 0);
}
