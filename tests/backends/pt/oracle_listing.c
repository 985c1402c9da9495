#include "tests/backends/pt/oracle_listing.h"

#include "base/memory.h"
#include "tests/system/command.h"

char *oracle_listing(const char *text, const char *program, const char *argument)
{
    write_text("input", text);
    struct result oracle = RUN(ORACLE, "input", "--", program, argument);
    cr_assert(oracle.status == 0 && oracle.out.size > 0, "%s", oracle.err.bytes);
    char *listing = format_string("%s", oracle.out.bytes);
    result_close(&oracle);
    return listing;
}
