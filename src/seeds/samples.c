#include "seeds/samples.h"

#include <string.h>

#include "base/memory.h"

static const struct {
    const char *name, *text;
} texts[] = {
    {"plain.txt", "Hello, world 42\n"},
    {"table.csv", "id,name,price\r\n1,\"a, \"\"b\"\"\",2.50\r\n2,c,-1\r\n"},
    {"settings.ini", "# note\n[main]\nname = \"a\"\nsize = 10\n"},
    {"data.json", "{\"a\":[1,-2.5e3,true,null],\"b\":{\"c\":\"d\\n\\u00e9\"}}\n"},
    {"data.yaml", "---\na: &x [1, 2.5]\nb:\n  - c: \"d\"\n  - *x\n"},
    {"data.xml", "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<!DOCTYPE a [<!ENTITY e \"f\">]>\n"
                 "<a xmlns:n=\"urn:n\" b=\"1\"><!--c--><n:d>&e;&#65;<![CDATA[<]]></n:d></a>\n"},
    {"page.html", "<!DOCTYPE html>\n<html><head><title>a</title></head>"
                  "<body><p class=\"b\">c &amp; <a href=\"d\">e</a></p></body></html>\n"},
    {"drawing.svg", "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"8\" height=\"8\">"
                    "<path d=\"M1 1L7 1Q4 7 1 1z\" fill=\"#f00\"/></svg>\n"},
    {"program.c", "#define N 2\nint f(int *a) { return a[N] > 0 ? 'a' : 1 << 3; }\n"},
    {"query.sql", "CREATE TABLE t(a INT, b TEXT);\nINSERT INTO t VALUES(1, 'c');\n"
                  "SELECT a + 1 FROM t WHERE b LIKE 'c%';\n"},
    {"grey.pgm", "P2\n2 2\n15\n0 5\n10 15\n"},
};

// The files of samples/, in the order in which a campaign tries them. The build embeds each.
#define FILES(X)                                                                                   \
    X(elf64, o)                                                                                    \
    X(elf32, o)                                                                                    \
    X(dwarf, o)                                                                                    \
    X(program, elf)                                                                                \
    X(library, so)                                                                                 \
    X(archive, a)                                                                                  \
    X(archive, tar)                                                                                \
    X(archive, zip)                                                                                \
    X(text, gz)                                                                                    \
    X(grey, jpg)                                                                                   \
    X(colour, jpg)                                                                                 \
    X(progressive, jpg)                                                                            \
    X(rgb, tif)                                                                                    \
    X(palette, tif)                                                                                \
    X(pages, tif)                                                                                  \
    X(lzw, tif)                                                                                    \
    X(deflate, tif)                                                                                \
    X(rgb, png)                                                                                    \
    X(palette, png)                                                                                \
    X(picture, gif)                                                                                \
    X(picture, bmp)                                                                                \
    X(picture, ppm)                                                                                \
    X(sound, wav)                                                                                  \
    X(page, pdf)

#define DECLARE(stem, type)                                                                        \
    extern const char sample_##stem##_##type[], sample_##stem##_##type##_end[];
#define ENTRY(stem, type) {#stem "." #type, sample_##stem##_##type, sample_##stem##_##type##_end},

FILES(DECLARE)

static const struct {
    const char *name, *start, *end;
} files[] = {FILES(ENTRY)};

void samples_add(struct seed_list *list)
{
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        size_t size = strlen(texts[i].text);
        seeds_add(list, texts[i].name, duplicate(texts[i].text, size), size);
    }
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        size_t size = (size_t)(files[i].end - files[i].start);
        seeds_add(list, files[i].name, duplicate(files[i].start, size), size);
    }
}
