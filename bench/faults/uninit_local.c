// Ignores that a function has failed to give its result.
#include "fault.h"

int main(void)
{
    int number;
    use(sscanf(is_faulty() ? "none" : "12", "%d", &number));
    printf("%d\n", number);
}
