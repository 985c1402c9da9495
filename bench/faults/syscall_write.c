// Has write send more than its block holds.
#include "fault.h"

int main(void)
{
    use(write(open("/dev/null", O_WRONLY), letters(15), 16 + is_faulty()));
}
