#include "cli/output_file.h"

#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"

bool output_file_check(const char *path, struct error *error)
{
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (exists && S_ISDIR(status.st_mode))
        errno = EISDIR;
    else if ((exists || errno == ENOENT) &&
             access(exists ? path : dirname(strdupa(path)), W_OK) == 0)
        return true;
    return fail(error, "cannot write %s: %s; name another file", path, strerror(errno));
}

bool output_file_write(const char *path, struct draft *draft, struct error *error)
{
    char *bytes = draft_finish(draft);
    bool ok = file_publish(path, bytes, draft->size, error);
    free(bytes);
    return ok;
}
