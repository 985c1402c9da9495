#include "traps.h"

#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "opcode.h"

void traps_set(struct traps *traps, const struct layout *layout, int memory)
{
    for (size_t i = 0; i < layout->code_count; i++) {
        size_t size = layout->code[i].end - layout->code[i].start;
        off_t start = (off_t)layout->code[i].start;
        uint8_t *code = traps->code[i] = malloc(2 * size);
        if (!code || pread(memory, code, size, start) != (ssize_t)size ||
            pwrite(memory, memset(code + size, OPCODE_INT3, size), size, start) != (ssize_t)size)
            err(1, "cannot patch the target");
    }
}

void traps_clear(struct traps *traps, const struct layout *layout, int memory)
{
    for (size_t i = 0; i < layout->code_count; i++) {
        if (pwrite(memory, traps->code[i], layout->code[i].end - layout->code[i].start,
                   (off_t)layout->code[i].start) < 0)
            err(1, "cannot restore the target");
        free(traps->code[i]);
    }
}
