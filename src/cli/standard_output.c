#include "cli/standard_output.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"

static ssize_t write_out(void *cookie, const char *data, size_t size)
{
    struct standard_output *output = cookie;
    if (!output->failure && !file_write_all(STDOUT_FILENO, data, size))
        output->failure = errno;
    return output->failure ? 0 : (ssize_t)size;
}

void standard_output_open(struct standard_output *output)
{
    *output = (struct standard_output){0};
    stdout = fopencookie(output, "w", (cookie_io_functions_t){.write = write_out});
    if (!stdout)
        out_of_memory();
    if (isatty(STDOUT_FILENO))
        setlinebuf(stdout);
}

bool standard_output_close(struct standard_output *output, struct error *error)
{
    fclose(stdout);
    return !output->failure || output->failure == EPIPE ||
           fail(error, "cannot write the results: %s; send stdout somewhere else",
                strerror(output->failure));
}
