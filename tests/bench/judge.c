// Stands in for a neutral build. Each of the first bytes a, b and c adds one edge to any other's.
#include <stdio.h>

int main(int argc, char **argv)
{
    FILE *file = fopen(argv[argc - 1], "r");
    switch (fgetc(file)) {
    case 'a':
        return puts("first") < 0;
    case 'b':
        return puts("second") < 0;
    case 'c':
        return puts("third") < 0;
    default:
        return 0;
    }
}
