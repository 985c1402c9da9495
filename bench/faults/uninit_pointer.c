// Frees a member that an early failure has left unset.
#include "fault.h"

struct parser {
    char *name, *buffer;
};

static NOINLINE void open_parser(struct parser *parser)
{
    parser->name = letters(3);
    if (!is_faulty())
        parser->buffer = letters(30);
}

int main(void)
{
    struct parser *parser = (struct parser *)opaque(malloc(sizeof *parser));
    open_parser(parser);
    free(parser->buffer);
}
