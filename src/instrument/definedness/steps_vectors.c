// Compilers copy structs and do floating-point arithmetic in vector registers, and that is what has
// rules here. Comparisons of vectors have none: string routines and codecs run them over bytes past
// the end of their data, and then discard those lanes in ways that no simple rule would follow.
#include <string.h>

#include "base/memory.h"
#include "instrument/definedness/steps.h"

enum form {
    MOVE,    // of `bytes`, or of the whole operand
    LANES,   // of `bytes` each
    SCALAR,  // on the lowest `bytes` of both sources
    UNARY,   // on those of the last
    COMPARE, // likewise on both, for the flags

    // Shuffles of elements of `bytes`, in 16 at most.
    UNPACK_LOW,
    UNPACK_HIGH,
    HIGH_HALF,
    HIGH_TO_LOW,
    PICK_FROM_ONE,
    PICK_FROM_TWO,
    INSERT,
    EXTRACT,
    SHIFT_DOWN,
    SHIFT_UP,
};

// Mnemonics are without the v of AVX, and each has a space on either side.
static const struct family {
    const char *names;
    enum form form;
    uint8_t bytes;
} families[] = {
    {" movups movaps movupd movapd movdqa movdqu movdqa32 movdqa64 movdqu8 movdqu16 movdqu32"
     " movdqu64 movntdq movntps movntpd lddqu ",
     MOVE, 0},
    {" movq movsd movlps movlpd ", MOVE, 8},
    {" movd movss ", MOVE, 4},
    {" pxor xorps xorpd paddb psubb ", LANES, 1},
    {" paddw psubw ", LANES, 2},
    {" paddd psubd addps subps mulps divps ", LANES, 4},
    {" paddq psubq addpd subpd mulpd divpd ", LANES, 8},
    {" addss subss mulss divss minss maxss ", SCALAR, 4},
    {" addsd subsd mulsd divsd minsd maxsd ", SCALAR, 8},
    {" sqrtss cvtsi2ss cvtsd2ss ", UNARY, 4},
    {" sqrtsd cvtsi2sd cvtss2sd cvttss2si cvttsd2si cvtss2si cvtsd2si ", UNARY, 8},
    {" comiss ucomiss ", COMPARE, 4},
    {" comisd ucomisd ", COMPARE, 8},
    {" punpcklbw ", UNPACK_LOW, 1},
    {" punpcklwd ", UNPACK_LOW, 2},
    {" punpckldq unpcklps ", UNPACK_LOW, 4},
    {" punpcklqdq unpcklpd movlhps ", UNPACK_LOW, 8},
    {" punpckhbw ", UNPACK_HIGH, 1},
    {" punpckhwd ", UNPACK_HIGH, 2},
    {" punpckhdq unpckhps ", UNPACK_HIGH, 4},
    {" punpckhqdq unpckhpd ", UNPACK_HIGH, 8},
    {" movhps movhpd ", HIGH_HALF, 8},
    {" movhlps ", HIGH_TO_LOW, 8},
    {" pshufd ", PICK_FROM_ONE, 4},
    {" shufps ", PICK_FROM_TWO, 4},
    {" shufpd ", PICK_FROM_TWO, 8},
    {" pinsrb ", INSERT, 1},
    {" pinsrw ", INSERT, 2},
    {" pinsrd ", INSERT, 4},
    {" pinsrq ", INSERT, 8},
    {" pextrb ", EXTRACT, 1},
    {" pextrw ", EXTRACT, 2},
    {" pextrd ", EXTRACT, 4},
    {" pextrq ", EXTRACT, 8},
    {" psrldq ", SHIFT_DOWN, 1},
    {" pslldq ", SHIFT_UP, 1},
};

static const struct family *family_of(ZydisMnemonic mnemonic)
{
    const char *name = ZydisMnemonicGetString(mnemonic);
    name += *name == 'v';
    size_t length = strlen(name);
    for (const struct family *family = families; family < families + COUNT_OF(families); family++)
        for (const char *at = family->names; (at = strstr(at, name)); at += length)
            if (at[-1] == ' ' && at[length] == ' ')
                return family;
    return NULL;
}

// Where element `i` of `count` comes from: those of `a` and then those of `b` are numbered in a
// row, and anything beyond is zero.
static unsigned source_of(enum form form, const struct shadow_step *step, unsigned i,
                          unsigned count)
{
    unsigned choice = (uint8_t)step->constant, zero = 2 * count;
    switch (form) {
    case HIGH_HALF:
        return step->to.site == SITE_MEMORY ? count + 1 : i * count;
    case UNPACK_LOW:
        return i % 2 * count + i / 2;
    case UNPACK_HIGH:
        return i % 2 * count + (count + i) / 2;
    case HIGH_TO_LOW:
        return i ? 1 : count + 1;
    case PICK_FROM_ONE:
        return count + (choice >> 2 * i) % count;
    case PICK_FROM_TWO:
        return (i < count / 2 ? 0 : count) + (choice >> i * count / 2) % count;
    case INSERT:
        return i == choice % count ? count : i;
    case EXTRACT:
        return i ? zero : count + choice % count;
    case SHIFT_DOWN:
        return count + i + choice;
    default:
        return i < choice ? zero : count + i - choice;
    }
}

static void resize(struct operand *operand, unsigned bytes)
{
    if (operand->site >= SITE_VECTOR)
        operand->size = bytes & 1023;
}

static void describe_shuffle(struct shadow_step *step, const struct family *family)
{
    uint8_t from[SHUFFLE_BYTES];
    unsigned count = SHUFFLE_BYTES / family->bytes;
    for (unsigned i = 0; i < SHUFFLE_BYTES; i++) {
        unsigned source = source_of(family->form, step, i / family->bytes, count);
        from[i] = (uint8_t)(source < 2 * count ? source * family->bytes + i % family->bytes
                                               : SHUFFLE_ZERO);
    }
    memcpy(step->from, from, sizeof from);
    resize(&step->to, SHUFFLE_BYTES);
    resize(&step->a, SHUFFLE_BYTES);
    resize(&step->b, SHUFFLE_BYTES);
    step->rule = RULE_SHUFFLE;
}

// Where an instruction leaves the upper part of a register alone, that is taken as defined.
void step_describe_vectors(struct description *description)
{
    const struct family *family = family_of(description->instruction->decoded.mnemonic);
    if (!family)
        return;
    struct shadow_step *step = &description->step;
    size_t count = description->count;
    count -= description->operands[count - 1].site == SITE_CONSTANT;
    step->to = description->operands[0];
    step->b = description->operands[count - 1];
    if (count > 1 && family->form != MOVE && family->form != UNARY)
        step->a = description->operands[count - 2];

    if (family->form >= UNPACK_LOW) {
        describe_shuffle(step, family);
    } else if (family->form == MOVE) {
        step->rule = RULE_MOVE;
        if (family->bytes)
            resize(&step->b, family->bytes);
    } else if (family->form == LANES) {
        step->rule = RULE_LANES;
        step->lane = family->bytes;
    } else {
        step->rule = RULE_SCALAR;
        resize(&step->to, family->bytes);
        resize(&step->a, family->bytes);
        if (family->form == COMPARE)
            step->to = (struct operand){SITE_FLAGS, 1};
    }
}
