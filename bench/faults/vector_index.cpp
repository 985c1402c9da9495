// Reads past the end of a std::vector.
#include <vector>

#include "fault.h"

int main(void)
{
    std::vector<long> numbers(5);
    opaque(numbers.data());
    use(numbers[4 + is_faulty()]);
}
