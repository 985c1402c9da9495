// Prints the first line of each file that it is given, with a + if it could write there. Then
// parses its stdin.
#include <stdio.h>
#include <unistd.h>

#include "image_library.h"

int main(int argc, char **argv)
{
    char text[64];
    for (int i = 1; i < argc; i++) {
        FILE *file = fopen(argv[i], "r");
        printf("[%s%s]", file && fscanf(file, "%63[^\n]", text) == 1 ? text : "none",
               access(argv[i], W_OK) == 0 ? "+" : "");
    }
    image_parse(text, fread(text, 1, sizeof text, stdin));
    return 0;
}
