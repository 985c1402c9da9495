// Compares and allocates as C++ does.
#include <string>

#include "../../guests/guest.h"

int main(int argc, char **argv)
{
    struct input input = read_input(argc, argv);
    std::string text(reinterpret_cast<const char *>(input.bytes), input.size);
    char *volatile block = new char[input.size + 1000];
    delete[] block;
    return text.compare("keyword") == 0;
}
