// Its own code has no branch but one, which two seeds take both ways.
#include <stdio.h>

int main(void)
{
    volatile char first[8];
    first[0] = (char)getchar();
    if (first[0] == 'a')
        puts("a");
}
