// Uses a member that one of two constructors forgets.
#include "fault.h"

#include <vector>

struct Option {
    long value;
    bool is_set;
    Option() : value(0)
    {
    }
    explicit Option(long given) : value(given), is_set(true)
    {
    }
};

int main()
{
    std::vector<Option> options;
    if (is_faulty())
        options.emplace_back();
    for (long i = 0; i < 9; i++)
        options.emplace_back(i);
    if (reinterpret_cast<Option *>(opaque(options.data()))->is_set)
        puts("set");
}
