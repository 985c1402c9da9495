// Shows its arguments, $QUERY and what is on stdin: on stdout, or in the file $SHOWN. Aborts if one
// of the first two starts with -Z.
#include <stdio.h>
#include <stdlib.h>

static void show(FILE *out, const char *word)
{
    fprintf(out, "[%s]", word);
    if (word[0] == '-' && word[1] == 'Z')
        abort();
}

int main(int argc, char **argv)
{
    const char *path = getenv("SHOWN"), *query = getenv("QUERY");
    FILE *out = path ? fopen(path, "w") : stdout;
    for (int i = 1; i < argc; i++)
        show(out, argv[i]);
    if (query)
        show(out, query);
    fputs(getchar() == EOF ? "." : "and stdin", out);
    return 0;
}
