// Real programs are the judges of whether a sample is valid.
#include "seeds/samples.h"

#include <fnmatch.h>
#include <glob.h>

#include "../store/workspace.h"

TestSuite(samples, .init = workspace_enter, .fini = workspace_leave);

// The tool must take each of the `count` samples that match, in place of "@@", without a word.
static void expect_accepted(const char *pattern, size_t count, const char *const *command)
{
    struct seed_list list = {0};
    samples_add(&list);
    char *names[16];
    size_t matches = 0;
    for (const struct seed_file *sample = list.items; sample < list.items + list.count; sample++) {
        if (fnmatch(pattern, sample->name, FNM_EXTMATCH) == 0 && matches < COUNT_OF(names)) {
            put_bytes(sample->name, sample->data, sample->size);
            names[matches++] = format_string("%s", sample->name);
        }
    }
    seeds_close(&list);
    cr_expect_eq(matches, count);

    for (size_t i = 0; i < matches; i++) {
        const char *words[8] = {0};
        for (size_t w = 0; command[w]; w++)
            words[w] = strcmp(command[w], "@@") == 0 ? names[i] : command[w];
        int status = run_tool(words);
        char *complaints = get_file("stderr");
        cr_expect(status == 0 && !*complaints, "%s on %s: %s", words[0], names[i], complaints);
        free(complaints);
        free(names[i]);
    }
}

#define ACCEPTS(pattern, count, ...)                                                               \
    expect_accepted(pattern, count, (const char *[]){__VA_ARGS__, NULL})

Test(samples, binutils_read_the_objects)
{
    static const char objects[] = "*.@(o|elf|so|a)";
    ACCEPTS(objects, 6, "readelf", "-aw", "@@");
    ACCEPTS(objects, 6, "nm", "-C", "@@");
    ACCEPTS(objects, 6, "objdump", "-D", "@@");
    ACCEPTS(objects, 6, "size", "@@");
    ACCEPTS(objects, 6, "strip", "-o", "stripped", "@@");
}

Test(samples, the_object_has_a_name_to_demangle)
{
    ACCEPTS("elf64.o", 1, "nm", "-C", "@@");
    char *symbols = get_file("stdout");
    cr_expect(strstr(symbols, "shapes::Box<int>::area("));
    free(symbols);
}

Test(samples, libjpeg_reads_the_pictures)
{
    ACCEPTS("*.jpg", 3, "djpeg", "@@");
    ACCEPTS("*.@(bmp|ppm|pgm|gif)", 4, "cjpeg", "@@");
}

Test(samples, libtiff_reads_the_tiffs)
{
    ACCEPTS("*.tif", 5, "tiff2bw", "@@", "grey");
    ACCEPTS("pages.tif", 1, "tiffsplit", "@@", "part");
    cr_expect_eq(access("partaab.tif", F_OK), 0);
}

Test(samples, tar_and_gzip_unpack_theirs)
{
    ACCEPTS("*.tar", 1, "tar", "xOf", "@@");
    ACCEPTS("*.gz", 1, "gzip", "-t", "@@");
}

Test(samples, unzip_unpacks_the_zip)
{
    ACCEPTS("*.zip", 1, "unzip", "-t", "@@");
}

Test(samples, they_are_small)
{
    struct seed_list list = {0};
    samples_add(&list);
    cr_assert_gt(list.count, 0);
    for (size_t i = 0; i < list.count; i++)
        cr_expect(list.items[i].size > 0 && list.items[i].size <= 2048, "%s", list.items[i].name);
    seeds_close(&list);
}

Test(samples, each_file_of_the_folder_is_one)
{
    glob_t files;
    cr_assert_eq(glob(SAMPLE_DIRECTORY "/*", 0, NULL, &files), 0);
    for (char **path = files.gl_pathv; *path; path++)
        if (strcmp(basename(*path), "README.md") != 0)
            ACCEPTS(basename(*path), 1, "cmp", "@@", *path);
    globfree(&files);
}
