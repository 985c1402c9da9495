#include "base/draft.h"

#include "base/memory.h"

FILE *draft_open(struct draft *draft)
{
    draft->out = open_memstream(&draft->text, &draft->size);
    if (!draft->out)
        out_of_memory();
    return draft->out;
}

char *draft_finish(struct draft *draft)
{
    if (ferror(draft->out) || fclose(draft->out) != 0 || !draft->text)
        out_of_memory();
    return draft->text;
}
