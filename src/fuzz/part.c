#include "fuzz/part.h"

#include <stdlib.h>

#include "base/memory.h"

void *part_data(struct part *part, const struct entry *entry)
{
    size_t size = part->data_type->size;
    RESERVE(part->data, part->data_capacity, (entry->id + 1UL) * size);
    return part->data + entry->id * size;
}

void part_save(const struct part *part, const struct entry *entry, FILE *out)
{
    const struct entry_data_type *type = part->data_type;
    size_t at = entry->id * type->size;
    void *zeros = at + type->size > part->data_capacity ? allocate(1, type->size) : NULL;
    type->save(zeros ? zeros : part->data + at, entry, out);
    free(zeros);
}

void part_free(struct part *part)
{
    const struct entry_data_type *type = part->data_type;
    for (size_t at = 0; type && type->close && at + type->size <= part->data_capacity;
         at += type->size)
        type->close(part->data + at);
    if (part->close)
        part->close(part);
    if (part->inner)
        part_free(part->inner);
    free(part->data);
    free(part);
}
