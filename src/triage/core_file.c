#include "triage/core_file.h"

#include <gelf.h>
#include <link.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/procfs.h>
#include <unistd.h>

#include "base/draft.h"
#include "base/memory.h"
#include "triage/core_layout.h"

enum {
    MAX_LIBRARIES = 4096, // the list may be a circle
    NOTE_ALIGNMENT = 4,
};

struct core {
    const struct tracee *tracee;
    const struct held_process *held;
    struct symbols *symbols;
    const char *root; // or NULL
    struct core_layout layout;
    const struct module *program; // or NULL
    uint64_t bias;                // of that
};

// The program.

static const struct module *module_of(const struct core *core, const struct core_mapping *mapping)
{
    return mapping->is_module ? symbols_module(core->symbols, mapping->name) : NULL;
}

static bool find_program(struct core *core, const char *path)
{
    char *real = path ? realpath(path, NULL) : NULL;
    const struct module *wanted = symbols_module(core->symbols, real ? real : path);
    free(real);
    for (size_t i = 0; wanted && i < core->layout.mapping_count; i++) {
        const struct core_mapping *mapping = &core->layout.mappings[i];
        if (!mapping->offset && module_of(core, mapping) == wanted) {
            core->program = wanted;
            core->bias = mapping->start - wanted->image.start;
            return true;
        }
    }
    return false;
}

static bool is_program(const struct image *image)
{
    return !image->soname && !image_is_library(image); // libc and the loader can be run too
}

static bool find_any(struct core *core, bool (*fits)(const struct image *image))
{
    for (size_t i = 0; i < core->layout.mapping_count; i++) {
        const struct module *module = module_of(core, &core->layout.mappings[i]);
        if (module && fits(&module->image) && find_program(core, module->path))
            return true;
    }
    return false;
}

// The kernel knows the program unless a loader has mapped it. A library's program is our driver,
// which has no file. The dynamic loader then stands in, since it knows all the modules.
static void choose_program(struct core *core)
{
    char *link = format_string("/proc/%d/exe", core->tracee->reader), path[PATH_MAX] = "";
    if (readlink(link, path, sizeof path - 1) < 0 || !find_program(core, path))
        find_program(core, core->held->program);
    free(link);
    if ((!core->program || !is_program(&core->program->image)) && !find_any(core, is_program))
        find_any(core, image_is_loader);
}

// A debugger takes the first build id that it finds for the program's.
static void put_program_first(struct core *core)
{
    struct core_segment *segments = core->layout.segments;
    for (size_t i = 0; core->program && i < core->layout.segment_count; i++) {
        struct core_segment segment = segments[i];
        if (segment.start != core->bias + core->program->image.start)
            continue;
        memmove(segments + 1, segments, i * sizeof segment);
        segments[0] = segment;
    }
}

// Where the loader's struct r_debug is, by a program's dynamic section; or 0.
static uint64_t debug_by_tag(const struct core *core, Elf *elf)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
        Elf64_Dyn entry;
        for (uint64_t at = core->bias + segment.p_vaddr;
             segment.p_type == PT_DYNAMIC &&
             tracee_read(core->tracee, at, &entry, sizeof entry) == sizeof entry &&
             entry.d_tag != DT_NULL;
             at += sizeof entry)
            if (entry.d_tag == DT_DEBUG)
                return entry.d_un.d_ptr;
    }
    return 0;
}

// Likewise, by the loader's own symbol.
static uint64_t debug_by_symbol(const struct core *core, Elf *elf)
{
    GElf_Shdr header;
    GElf_Sym symbol;
    for (Elf_Scn *section = NULL;
         (section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header);) {
        for (int i = 0;
             header.sh_type == SHT_DYNSYM && gelf_getsym(elf_getdata(section, NULL), i, &symbol);
             i++) {
            const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);
            if (name && strcmp(name, "_r_debug") == 0)
                return core->bias + symbol.st_value;
        }
    }
    return 0;
}

// The address of the loader's list of libraries, or 0.
static uint64_t first_library(const struct core *core)
{
    if (!core->program)
        return 0;
    Elf *elf = core->program->image.elf;
    uint64_t address = debug_by_tag(core, elf);
    struct r_debug debug = {0};
    tracee_read(core->tracee, address ? address : debug_by_symbol(core, elf), &debug, sizeof debug);
    return (uint64_t)debug.r_map;
}

// Ours are named by a descriptor, so a debugger would read one of its own. It skips an empty name.
static void hide_our_libraries(const struct core *core)
{
    static const char ours[] = "/proc/self/fd/";
    struct link_map library = {.l_next = (struct link_map *)first_library(core)};
    for (int i = 0; i < MAX_LIBRARIES && tracee_read(core->tracee, (uint64_t)library.l_next,
                                                     &library, sizeof library) == sizeof library;
         i++) {
        char name[sizeof ours] = "";
        tracee_read(core->tracee, (uint64_t)library.l_name, name, sizeof name - 1);
        if (strcmp(name, ours) == 0)
            tracee_write(core->tracee, (uint64_t)library.l_name, "", 1);
    }
}

// Notes.

static void put_note(FILE *out, uint32_t type, const void *data, size_t size)
{
    static const char name[8] = "CORE", padding[NOTE_ALIGNMENT];
    fwrite(&(Elf64_Nhdr){sizeof "CORE", (uint32_t)size, type}, sizeof(Elf64_Nhdr), 1, out);
    fwrite(name, sizeof name, 1, out);
    fwrite(data, 1, size, out);
    fwrite(padding, 1, -size % NOTE_ALIGNMENT, out);
}

static void put_thread(FILE *out, const struct held_process *held,
                       const struct thread_state *thread)
{
    struct user_regs_struct registers = thread_state_registers(thread);
    prstatus_t status = {.pr_info.si_signo = held->signal,
                         .pr_cursig = (short)held->signal,
                         .pr_pid = thread->id,
                         .pr_fpvalid = true};
    siginfo_t info = {
        .si_signo = held->signal, .si_code = held->code, .si_addr = (void *)held->address};
    memcpy(status.pr_reg, &registers, sizeof status.pr_reg);
    put_note(out, NT_PRSTATUS, &status, sizeof status);
    put_note(out, NT_FPREGSET, &thread->vectors, sizeof thread->vectors);
    if (thread == held->threads && held->signal)
        put_note(out, NT_SIGINFO, &info, sizeof info);
}

static void put_process(FILE *out, const struct core *core)
{
    prpsinfo_t process = {.pr_sname = 'R', .pr_pid = INT32_MAX};
    for (size_t i = 0; i < core->held->thread_count; i++)
        process.pr_pid = MIN(process.pr_pid, core->held->threads[i].id);
    const char *path = core->program ? core->program->path : "";
    snprintf(process.pr_fname, sizeof process.pr_fname, "%s", basename(path));
    snprintf(process.pr_psargs, sizeof process.pr_psargs, "%s", path);
    put_note(out, NT_PRPSINFO, &process, sizeof process);
}

// By this a debugger finds where the program lies. The kernel's may describe our loader.
static void put_auxiliary_vector(FILE *out, const struct core *core)
{
    GElf_Ehdr header;
    if (!core->program || !gelf_getehdr(core->program->image.elf, &header))
        return;
    uint64_t vdso = 0;
    for (size_t i = 0; i < core->layout.mapping_count; i++)
        if (strcmp(core->layout.mappings[i].name, "[vdso]") == 0)
            vdso = core->layout.mappings[i].start;
    const uint64_t vector[][2] = {
        {AT_PHDR, core->bias + core->program->image.start + header.e_phoff},
        {AT_PHENT, sizeof(Elf64_Phdr)},
        {AT_PHNUM, header.e_phnum},
        {AT_ENTRY, core->bias + header.e_entry},
        {vdso ? AT_SYSINFO_EHDR : AT_IGNORE, vdso},
        {AT_NULL, 0},
    };
    put_note(out, NT_AUXV, vector, sizeof vector);
}

// A debugger puts its own idea of the root in front.
static const char *within_root(const struct core *core, const char *path)
{
    size_t length = core->root ? strlen(core->root) : 0;
    return length && strncmp(path, core->root, length) == 0 && path[length] == '/' ? path + length
                                                                                   : path;
}

// A count and the page size, then each mapping's addresses and first page, then their names.
static void put_files(FILE *out, const struct core *core)
{
    const struct core_mapping *first = core->layout.mappings;
    const struct core_mapping *end = first + core->layout.mapping_count;
    struct draft note;
    FILE *files = draft_open(&note);
    uint64_t count = 0;
    for (const struct core_mapping *at = first; at < end; at++)
        count += module_of(core, at) != NULL;
    fwrite((uint64_t[]){count, PAGE_SIZE}, sizeof count, 2, files);
    for (const struct core_mapping *at = first; at < end; at++)
        if (module_of(core, at))
            fwrite((uint64_t[]){at->start, at->end, at->offset / PAGE_SIZE}, sizeof count, 3,
                   files);
    for (const struct core_mapping *at = first; at < end; at++)
        if (module_of(core, at))
            fprintf(files, "%s%c", within_root(core, module_of(core, at)->path), '\0');
    draft_finish(&note);
    put_note(out, NT_FILE, note.text, note.size);
    free(note.text);
}

// The file.

static Elf64_Ehdr file_header(size_t segment_count)
{
    return (Elf64_Ehdr){
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_CORE,
        .e_machine = EM_X86_64,
        .e_version = EV_CURRENT,
        .e_phoff = sizeof(Elf64_Ehdr),
        .e_ehsize = sizeof(Elf64_Ehdr),
        .e_phentsize = sizeof(Elf64_Phdr),
        .e_phnum = (uint16_t)segment_count,
    };
}

static struct core_file assemble(const struct core *core, const struct draft *notes)
{
    const struct core_layout *layout = &core->layout;
    size_t notes_at = sizeof(Elf64_Ehdr) + (layout->segment_count + 1) * sizeof(Elf64_Phdr);
    size_t at = roundup(notes_at + notes->size, PAGE_SIZE);
    struct core_file file = {allocate(at + layout->stored, 1),
                             .program = core->program ? core->program->path : NULL};
    *(Elf64_Ehdr *)file.bytes = file_header(layout->segment_count + 1);
    Elf64_Phdr *header = (Elf64_Phdr *)(file.bytes + sizeof(Elf64_Ehdr));
    *header++ = (Elf64_Phdr){PT_NOTE, .p_offset = notes_at, .p_filesz = notes->size,
                             .p_align = NOTE_ALIGNMENT};
    memcpy(file.bytes + notes_at, notes->text, notes->size);
    for (size_t i = 0; i < layout->segment_count; i++) {
        const struct core_segment *segment = &layout->segments[i];
        size_t size = tracee_read(core->tracee, segment->start, file.bytes + at, segment->stored);
        while (size && !segment->is_module && !file.bytes[at + size - 1])
            size--;
        size = roundup(size, PAGE_SIZE);
        *header++ = (Elf64_Phdr){PT_LOAD,
                                 segment->flags,
                                 at,
                                 segment->start,
                                 .p_filesz = size,
                                 .p_memsz = segment->size,
                                 .p_align = PAGE_SIZE};
        at += size;
    }
    file.size = at;
    return file;
}

struct core_file core_file_make(const struct tracee *tracee, const struct held_process *held,
                                struct symbols *symbols, const char *root)
{
    struct core core = {tracee, held, symbols, .root = root};
    core_layout_open(&core.layout, tracee, held->is_translated);
    choose_program(&core);
    put_program_first(&core);
    hide_our_libraries(&core);

    struct draft notes;
    FILE *out = draft_open(&notes);
    put_process(out, &core);
    put_auxiliary_vector(out, &core);
    put_files(out, &core);
    for (size_t i = 0; i < held->thread_count; i++)
        put_thread(out, held, &held->threads[i]);
    draft_finish(&notes);
    struct core_file file = assemble(&core, &notes);
    free(notes.text);
    core_layout_close(&core.layout);
    return file;
}
