// Parses an XML document with namespaces, and reads what the callbacks are given.
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <expat.h>

static void on_start(void *total, const XML_Char *name, const XML_Char **attributes)
{
    *(size_t *)total += strlen(name);
    for (; *attributes; attributes++)
        *(size_t *)total += strlen(*attributes);
}

static void on_string(void *total, const XML_Char *string)
{
    *(size_t *)total += strlen(string);
}

static void on_text(void *total, const XML_Char *text, int length)
{
    *(size_t *)total += strnlen(text, (size_t)length);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    XML_Parser parser = XML_ParserCreateNS(NULL, '|');
    if (!parser)
        return 0;
    size_t total = 0;
    XML_SetHashSalt(parser, 1); // a random one would make an input's path vary
    XML_SetUserData(parser, &total);
    XML_SetElementHandler(parser, on_start, on_string);
    XML_SetCharacterDataHandler(parser, on_text);
    XML_SetCommentHandler(parser, on_string);
    XML_Parse(parser, (const char *)data, (int)size, XML_TRUE);
    XML_ParserFree(parser);
    return 0;
}
