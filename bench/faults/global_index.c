// Writes one element past a global array.
// Builds: stripped, symbols
#include "fault.h"

static int counts[10], totals[10];

int main(void)
{
    size_t index = 9 + is_faulty();
    counts[index]++;
    totals[index]++;
    use(*opaque(counts) + *opaque(totals));
}
