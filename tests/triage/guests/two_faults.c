// Branches on an uninitialised byte, and then crashes elsewhere for another reason.
#include <stdio.h>
#include <stdlib.h>

static void peek(void)
{
    char *volatile block = malloc(8);
    if (block[3] == 'x')
        puts("x");
    free(block);
}

int main(void)
{
    int *volatile nowhere = NULL;
    if (getchar() != 'c')
        return 0;
    peek();
    return *nowhere;
}
