// Looks for a file in the folder argv[2] by its absolute path, before and after making it by a
// relative one.
#include "guest.h"

int main(int argc, char **argv)
{
    char path[PAGE];
    EXPECT(argc == 3 && read_input(argc, argv).size);
    snprintf(path, sizeof path, "%s/made", argv[2]);
    EXPECT(access(path, F_OK) < 0);
    EXPECT(openat(open(argv[2], O_RDONLY), "made", O_WRONLY | O_CREAT, 0600) >= 0);
    puts(access(path, F_OK) == 0 ? "seen" : "missing");
}
