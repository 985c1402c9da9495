// Gives read a null buffer.
#include "fault.h"

int main(void)
{
    char room[8];
    use(read(open("/dev/zero", O_RDONLY), opaque(is_faulty() ? NULL : room), sizeof room));
}
