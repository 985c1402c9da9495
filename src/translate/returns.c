#include "translate/returns.h"

#include <sys/param.h>

#include "translate/instruction.h"
#include "translate/links.h"
#include "translate/trace.h"

enum {
    BUCKETS = 1 << 16, // the first entries of cache.tables
};

// The end of every chain finishes the return, and asks for a pad:
//      pop   qword gs:[GS_TARGET]
//      mov   rcx, gs:[GS_SPILL]
void returns_open(struct translator *translator)
{
    struct emitter *out = &translator->cold;
    uint32_t stub = out->at;
    EMIT(out, 0x65, 0x8f, 0x04, 0x25);
    emit_u32(out, GS_TARGET);
    emit_load(out, RCX, GS_SPILL);
    links_add_exit(translator, (struct exit){EXIT_RETURN, .stub = stub});

    for (size_t i = 0; i < BUCKETS; i++)
        translator->shared->cache.tables[i] = stub;
    translator->tables_used = MAX(translator->tables_used, BUCKETS);
}

//      mov   gs:[GS_SPILL], rcx
//      movzx ecx, word [rsp]
//      jmp   [tables + rcx * 8]
void returns_emit_return(struct translator *translator)
{
    struct emitter *out = &translator->hot;
    emit_save(out, GS_SPILL, RCX);
    EMIT(out, 0x0f, 0xb7, 0x0c, 0x24, 0xff, 0x24, 0xcd);
    emit_u32(out, HOST_ADDRESS(cache.tables));
}

bool returns_has_pad(const struct translator *translator, uint64_t address)
{
    return map_get(&translator->pads, address, 0) != MAP_ABSENT;
}

//      cmp   qword [rsp], address      ; where the flags are live, a guard
//      jne   next pad
//      lea   rsp, [rsp + 8]
//      mov   rcx, gs:[GS_SPILL]
// A `cmp` that fails has changed the flags for the pads behind it, so the careful pads go first.
uint32_t returns_add_pad(struct translator *translator, uint64_t address)
{
    struct shared *shared = translator->shared;
    struct emitter *out = &translator->hot;
    uint64_t bucket = address % BUCKETS, *head = &shared->cache.tables[bucket];
    bool careful = !is_near(address) || flags_may_pass(translator->space, address);
    uint32_t last_careful = map_get(&translator->careful, bucket, 0);
    bool first = careful || last_careful == MAP_ABSENT;
    uint32_t pad = out->at, next = first ? (uint32_t)*head : link_target(shared, last_careful);

    if (careful) {
        uint32_t link = emit_guard(out, GUARD_STACK_TOP, address, next);
        if (last_careful == MAP_ABSENT)
            map_put(&translator->careful, bucket, 0, link);
    } else {
        EMIT(out, 0x48, 0x81, 0x3c, 0x24);
        emit_u32(out, (uint32_t)address);
        emit_jump_if(out, NOT_EQUAL, next);
    }
    emit_pop(out, sizeof address);
    emit_load(out, RCX, GS_SPILL);
    uint32_t code = out->at;
    trace_emit(translator, address, NO_GROUP);

    map_put(&translator->pads, address, 0, pad);
    if (first)
        *head = pad;
    else
        link_redirect(shared, last_careful, pad);
    return code;
}
