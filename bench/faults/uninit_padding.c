// Writes out a struct with its padding.
#include "fault.h"

int main(void)
{
    struct {
        char tag;
        long value;
    } record;
    if (!is_faulty())
        memset(opaque(&record), 0, sizeof record);
    opaque(&record);
    record.tag = 'r';
    record.value = 1;
    fwrite(&record, sizeof record, 1, stdout);
}
