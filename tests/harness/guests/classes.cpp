// C++ functions, by their many kinds of name.
#include <cstdio>
#include <stdexcept>

namespace codec
{

struct Reader {
    explicit Reader(int level);
    virtual ~Reader();
    void feed(const char *data, size_t size) const;
    int level;
};

Reader::Reader(int given) : level(given)
{
}

Reader::~Reader()
{
    std::printf("closed %d\n", level);
}

void Reader::feed(const char *data, size_t size) const
{
    std::printf("level %d: %.*s\n", level, static_cast<int>(size), data);
}

void parse(const char *text)
{
    std::printf("one: %s\n", text);
}

void parse(const unsigned char *data, size_t size)
{
    std::printf("two: %.*s\n", static_cast<int>(size), data);
}

void refuse(const char *data, size_t size)
{
    if (size && *data == 'T')
        throw std::runtime_error("refused");
}

} // namespace codec

extern "C" int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
    codec::refuse(data, size);
    return 0;
}
