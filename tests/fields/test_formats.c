// The fields that real parsers are seen to have, against those that each format specifies.
#include <elf.h>
#include <jansson.h>

#include "base/integer.h"
#include "system/command.h"

WORKSPACE_SUITE(formats);

static json_t *fields;
static const uint8_t *file;
static uint32_t file_size;
static size_t specified; // the relations that have been expected so far

static void load(struct result result)
{
    expect_status(&result, 0);
    fields = json_object_get(json_loads(result.out.bytes, 0, NULL), "fields");
    cr_assert(fields, "%s", result.out.bytes);
    struct contents contents = read_contents("input");
    file = (const uint8_t *)contents.bytes;
    file_size = (uint32_t)contents.size;
}

#define INFER(...)                                                                                 \
    load(TRUZZ("bytes", "--fields", "--json", "-t", "5000", "-i", "input", "--", __VA_ARGS__))

struct relation {
    const char *kind;
    int at, size, from, to;
};

// False for a field that is no relation.
static bool unpack(json_t *field, struct relation *relation)
{
    return json_unpack(field, "{ss,si,si,s{si,si}}", "kind", &relation->kind, "offset",
                       &relation->at, "size", &relation->size, "span", "from", &relation->from,
                       "to", &relation->to) == 0;
}

static void expect_relation(const char *kind, size_t at, size_t size, size_t from, size_t to)
{
    struct relation found = {"nothing", 0, 0, 0, 0};
    for (size_t i = 0; i < json_array_size(fields); i++) {
        struct relation relation;
        if (unpack(json_array_get(fields, i), &relation) && relation.at == (int)at)
            found = relation;
    }
    cr_expect(strcmp(found.kind, kind) == 0 && found.size == (int)size && found.from == (int)from &&
                  found.to == (int)to,
              "at %zu: %s of %d bytes for %d..%d, and not %s of %zu for %zu..%zu", at, found.kind,
              found.size, found.from, found.to, kind, size, from, to);
    specified++;
}

static void expect_no_other_relations(void)
{
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(fields); i++)
        count += unpack(json_array_get(fields, i), &(struct relation){0});
    cr_expect_eq(count, specified, "%zu relations, and not %zu", count, specified);
}

// X.690: a tag, a length in the short or the long form, and contents, which bit 5 says are nested.
static void expect_der(uint32_t at, uint32_t end)
{
    while (at < end) {
        uint32_t more = file[at + 1] < 0x80 ? 0 : file[at + 1] - 0x80U, from = at + 2 + more;
        uint32_t to =
            from + (more ? (uint32_t)integer_load(file + at + 2, more, true) : file[at + 1]);
        expect_relation("length", at + 1, 1 + more, from, to);
        if (file[at] & 0x20)
            expect_der(from, to);
        at = to;
    }
}

Test(formats, der_has_its_nested_lengths)
{
    require_program("/usr/bin/openssl");
    write_text("tree", "asn1 = SEQUENCE:top\n"
                       "[top]\nversion = INTEGER:70000\nname = SET:name\nflags = SEQUENCE:flags\n"
                       "text = UTF8:a text that is long enough to take the length of the whole "
                       "past what the short form can state\n"
                       "[name]\ntype = OID:2.5.4.3\nvalue = PRINTABLE:someone\n"
                       "[flags]\nfirst = BOOL:true\ninner = SEQUENCE:inner\n"
                       "[inner]\ntime = UTCTIME:260101000000Z\n");
    expect_success(RUN("/usr/bin/openssl", "asn1parse", "-genconf", "tree", "-out", "input"));
    INFER("/usr/bin/openssl", "asn1parse", "-inform", "DER", "-in", "@@");
    expect_der(0, file_size);
    cr_expect_eq(specified, 10);
    expect_no_other_relations();
}

// Each chunk has a length, a type, its data, and a CRC of the type and the data.
Test(formats, png_has_its_lengths_and_checksums)
{
    require_program("/usr/bin/pngcheck");
    copy_file(SAMPLES "/palette.png", "input");
    INFER("/usr/bin/pngcheck", "-v", "@@");
    for (uint32_t at = 8, end; at < file_size; at = end + 4) {
        end = at + 8 + (uint32_t)integer_load(file + at, 4, true);
        expect_relation("length", at, 4, at + 8, end);
        expect_relation("checksum", end, 4, at + 4, end);
    }
    cr_expect_geq(specified, 8);
}

// readelf -a reads the contents of these sections and of no others.
static bool is_read(const Elf64_Shdr *section)
{
    return section->sh_type == SHT_SYMTAB || section->sh_type == SHT_STRTAB ||
           section->sh_type == SHT_RELA;
}

Test(formats, elf_has_its_table_of_sections)
{
    copy_file(SAMPLES "/elf64.o", "input");
    INFER(READELF, "-a", "@@");
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)file;
    size_t table = header->e_shoff, end = table + header->e_shnum * sizeof(Elf64_Shdr);
    expect_relation("offset", offsetof(Elf64_Ehdr, e_shoff), 8, 0, table);
    expect_relation("count", offsetof(Elf64_Ehdr, e_shnum), 2, table, end);
    for (size_t at = table; at < end; at += sizeof(Elf64_Shdr)) {
        const Elf64_Shdr *section = (const Elf64_Shdr *)(file + at);
        if (!is_read(section))
            continue;
        expect_relation("offset", at + offsetof(Elf64_Shdr, sh_offset), 8, 0, section->sh_offset);
        expect_relation("length", at + offsetof(Elf64_Shdr, sh_size), 8, section->sh_offset,
                        section->sh_offset + section->sh_size);
    }
    cr_expect_geq(specified, 8);
    expect_no_other_relations();
}

Test(formats, tiff_has_its_directory)
{
    require_program("/usr/bin/tiffinfo");
    copy_file(SAMPLES "/rgb.tif", "input");
    INFER("/usr/bin/tiffinfo", "-D", "@@");
    bool is_big = file[0] == 'M';
    size_t directory = integer_load(file + 4, 4, is_big);
    expect_relation("offset", 4, 4, 0, directory);
    expect_relation("count", directory, 2, directory + 2,
                    directory + 2 + 12 * integer_load(file + directory, 2, is_big));
}

Test(formats, the_list_is_indented_by_depth_and_names_what_it_has_found)
{
    require_program("/usr/bin/pngcheck");
    copy_file(SAMPLES "/palette.png", "input");
    struct result result =
        TRUZZ("bytes", "--fields", "-i", "input", "--", "/usr/bin/pngcheck", "@@");
    expect_status(&result, 0);
    cr_expect(strstr(result.out.bytes, "     8     4  length 13, big-endian, of 16..29\n"), "%s",
              result.out.bytes);
    cr_expect(strstr(result.out.bytes, "    16     4    number "), "%s", result.out.bytes);
    cr_expect(strstr(result.out.bytes, ", big-endian, CRC-32 of 12..29\n"), "%s", result.out.bytes);
    result_close(&result);
}

Test(formats, what_cannot_be_done_is_refused)
{
    static const char large[(64 << 10) + 1];
    write_bytes("input", large, sizeof large);
    expect_ending(TRUZZ("bytes", "--fields", "-i", "input", "--", READELF, "-a", "@@"), 1,
                  "--fields takes up to 65536");
    expect_ending(TRUZZ("bytes", "--json", "-i", "input", "--", READELF, "-a", "@@"), 2,
                  "add --fields");
}
