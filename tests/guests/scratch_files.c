// Files and directories of its own making, in an empty working directory and in $TMPDIR.
#include <dirent.h>
#include <limits.h>
#include <sys/file.h>

#include "waiting.h"

static struct input input;

static int create(const char *path, const char *text)
{
    int fd = open(path, O_RDWR | O_CREAT | O_EXCL, 0666);
    EXPECT(fd >= 0 && write(fd, text, strlen(text)) == (ssize_t)strlen(text));
    return fd;
}

static int holds(const char *path, const char *text)
{
    char bytes[32] = {0};
    int fd = open(path, O_RDONLY);
    ssize_t size = read(fd, bytes, 31);
    return close(fd) == 0 && size == (ssize_t)strlen(text) && strcmp(bytes, text) == 0;
}

static struct stat status_of(int fd)
{
    struct stat status;
    EXPECT(fstat(fd, &status) == 0);
    return status;
}

static void check_offsets(void)
{
    char bytes[8];
    int fd = create("data", "abcdef"), appender = open("./data", O_WRONLY | O_APPEND);
    EXPECT(FAILS(open("data", O_RDWR | O_CREAT | O_EXCL, 0600), EEXIST));
    EXPECT(lseek(fd, -4, SEEK_CUR) == 2 && FAILS(lseek(fd, -3, SEEK_CUR), EINVAL));
    EXPECT(pwrite(fd, "X", 1, 0) == 1 && write(appender, "g", 1) == 1);
    fork_point(&input, 1);
    EXPECT(read(dup(fd), bytes, 8) == 5 && read(fd, bytes, 8) == 0 && holds("data", "Xbcdefg"));
    EXPECT(FAILS(read(appender, bytes, 1), EBADF) && ftruncate(fd, 2) == 0);
    EXPECT(lseek(fd, 2 * PAGE, SEEK_END) == 2 * PAGE + 2 && status_of(fd).st_size == 2);
    EXPECT(write(fd, "z", 1) == 1 && status_of(fd).st_size == 2 * PAGE + 3);
    EXPECT(pread(fd, bytes, 4, 0) == 4 && memcmp(bytes, "Xb\0\0", 4) == 0);
    EXPECT(fsync(fd) == 0 && fdatasync(fd) == 0 && open("data", O_WRONLY | O_TRUNC) >= 0);
    EXPECT(write(appender, "new", 3) == 3 && holds("data", "new"));
}

static void check_attributes(void)
{
    struct stat status;
    struct statx extended;
    struct timespec times[] = {{1000, 0}, {2000, 0}};
    EXPECT(umask(027) == 022);
    int fd = create("modes", "12345");
    EXPECT(status_of(fd).st_mode == (S_IFREG | 0640) && status_of(fd).st_uid == geteuid());
    EXPECT(access("modes", R_OK | W_OK) == 0 && FAILS(access("modes", X_OK), EACCES));
    EXPECT(fchmod(fd, 0604) == 0 && futimens(fd, times) == 0);
    fork_point(&input, 2);
    EXPECT(stat("modes", &status) == 0 && status.st_ino == status_of(fd).st_ino);
    EXPECT(status.st_mode == (S_IFREG | 0604) && status.st_mtime == 2000 && status.st_nlink == 1);
    EXPECT(statx(AT_FDCWD, "modes", 0, STATX_BASIC_STATS, &extended) == 0);
    EXPECT(extended.stx_size == 5 && extended.stx_ino == status.st_ino);
    EXPECT(write(fd, "6", 1) == 1 && status_of(fd).st_mtime > 2000);
}

static void check_names(void)
{
    char byte;
    int first = create("first", "1"), second = create("second", "2");
    EXPECT(status_of(first).st_ino != status_of(second).st_ino);
    EXPECT(rename("first", "second") == 0 && holds("second", "1"));
    EXPECT(FAILS(rename("first", "third"), ENOENT) && rename("second", "third") == 0);
    EXPECT(unlink("third") == 0 && FAILS(unlink("third"), ENOENT));
    fork_point(&input, 3);
    EXPECT(status_of(first).st_nlink == 0 && FAILS(open("third", O_RDONLY), ENOENT));
    EXPECT(pread(first, &byte, 1, 0) == 1 && byte == '1');
    EXPECT(pread(second, &byte, 1, 0) == 1 && byte == '2');
}

static void check_directories(void)
{
    EXPECT(mkdir("old", 0777) == 0 && FAILS(mkdir("old", 0777), EEXIST));
    EXPECT(FAILS(mkdir("none/sub", 0777), ENOENT) && close(create("old/file", "in")) == 0);
    EXPECT(FAILS(rmdir("old"), ENOTEMPTY) && FAILS(rmdir("old/file"), ENOTDIR));
    EXPECT(FAILS(unlink("old"), EISDIR) && FAILS(open("old", O_WRONLY), EISDIR));
    EXPECT(FAILS(open("old/file/x", O_RDONLY), ENOTDIR) && FAILS(rename("data", "old"), EISDIR));
    EXPECT(rename("old", "new") == 0 && holds("new/../new//file", "in"));
    int fd = open("new/", O_RDONLY | O_DIRECTORY);
    EXPECT(S_ISDIR(status_of(fd).st_mode) && unlinkat(fd, "file", 0) == 0 && rmdir("new") == 0);
}

static void check_locks(void)
{
    struct flock lock = {.l_type = F_WRLCK}, found = lock;
    int fd = create("lock", ""), other = open("lock", O_RDWR);
    EXPECT(flock(fd, LOCK_EX | LOCK_NB) == 0 && fcntl(fd, F_SETLK, &lock) == 0);
    fork_point(&input, 4);
    EXPECT(FAILS(flock(other, LOCK_SH | LOCK_NB), EWOULDBLOCK));
    EXPECT(fcntl(other, F_GETLK, &found) == 0 && found.l_type == F_UNLCK); // its own never conflict
    EXPECT(fcntl(other, F_SETLKW, &lock) == 0 && close(fd) == 0 && flock(other, LOCK_EX) == 0);
}

static void check_temporaries(const char *directory)
{
    char file[PATH_MAX], folder[PATH_MAX];
    snprintf(file, sizeof file, "%s/fileXXXXXX", directory);
    snprintf(folder, sizeof folder, "%s/folderXXXXXX", directory);
    int fd = mkstemp(file);
    EXPECT(status_of(fd).st_mode == (S_IFREG | 0600) && write(fd, "t", 1) == 1 && mkdtemp(folder));
    EXPECT(holds(file, "t") && unlink(file) == 0 && rmdir(folder) == 0 && close(fd) == 0);
}

static void check_stream(FILE *stream)
{
    char line[16];
    EXPECT(stream && fputs("one\ntwo\n", stream) >= 0 && fseek(stream, 4, SEEK_SET) == 0);
    EXPECT(fgets(line, sizeof line, stream) && strcmp(line, "two\n") == 0);
    EXPECT(fgetc(stream) == EOF && ftell(stream) == 8 && fclose(stream) == 0);
}

static void check_listing(void)
{
    const char *names[] = {".", "..", "kept"};
    struct dirent **entries;
    EXPECT(scandir("early", &entries, NULL, alphasort) == 3);
    for (int i = 0; i < 3; i++)
        EXPECT(strcmp(entries[i]->d_name, names[i]) == 0);
    int count = scandir(".", &entries, NULL, alphasort), found = 0;
    for (int i = 0; i < count; i++)
        found += strstr("data modes first third new", entries[i]->d_name) != NULL;
    EXPECT(found == 2);
}

static void check_mapping(void)
{
    int fd = create("mapped", "abc");
    char *bytes = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    EXPECT(bytes != MAP_FAILED && strcmp(bytes, "abc") == 0);
    bytes[0] = 'A';
    EXPECT(pwrite(fd, "C", 1, 2) == 1 && bytes[2] == 'C' && holds("mapped", "AbC"));
}

static void check_large_file(void)
{
    static unsigned char block[16 * PAGE];
    int fd = create("large", "");
    for (int i = 0; i < 96; i++)
        EXPECT(write(fd, memset(block, i, sizeof block), sizeof block) == sizeof block);
    for (int i = 0; i < 96; i++)
        EXPECT(pread(fd, block, 1, i * (off_t)sizeof block + i) == 1 && block[0] == i);
    EXPECT(status_of(fd).st_size == 6 << 20);
}

static void check_variant(void)
{
    if (input.bytes[0] == 'l')
        check_listing();
    if (input.bytes[0] == 'm')
        check_mapping();
    if (input.bytes[0] == 'c')
        EXPECT(chdir("early") == 0 && holds("../data", "new") && holds("kept", "before after") &&
               chdir("..") == 0);
    if (input.bytes[0] == 'b')
        check_large_file();
}

int main(int argc, char **argv)
{
    const char *temporary = getenv("TMPDIR");
    umask(022);
    EXPECT(mkdir("early", 0777) == 0 && close(create("early/doomed", "doomed")) == 0);
    int kept = create("early/kept", "before");
    FILE *nameless = fdopen(open(".", O_TMPFILE | O_RDWR, 0600), "w+");
    check_temporaries(temporary ? temporary : ".");

    input = read_input(argc, argv);
    EXPECT(holds("early/kept", "before") && holds("early/doomed", "doomed"));
    EXPECT(write(kept, " after", 6) == 6 && unlink("early/doomed") == 0);
    check_offsets();
    check_attributes();
    check_names();
    check_directories();
    check_locks();
    check_temporaries(".");
    check_temporaries(temporary ? temporary : "early");
    check_stream(fopen("stream", "a+"));
    check_stream(nameless);
    fork_point(&input, 0);
    check_variant();
    EXPECT(write(kept, "!", 1) == 1 && holds("early/kept", "before after!"));
    EXPECT(holds("data", "new") && holds("stream", "one\ntwo\n"));
    EXPECT(FAILS(access("early/doomed", F_OK), ENOENT));
    printf("%u\n", digest(&input));
}
