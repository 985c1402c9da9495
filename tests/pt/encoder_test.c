// The encoder's output, and our packet parser, against libipt's packet decoder.
#include <intel-pt.h>
#include <stdio.h>
#include <stdlib.h>

#include "pt/packet.h"
#include "tests/pt/fixture.h"

static void print_packet(FILE *out, const struct pt_packet *packet)
{
    static const char *const names[ppt_ptw + 1] = {
        [ppt_psb] = "psb",     [ppt_psbend] = "psbend", [ppt_fup] = "fup",   [ppt_tip] = "tip",
        [ppt_tip_pge] = "pge", [ppt_tip_pgd] = "pgd",   [ppt_tnt_8] = "tnt", [ppt_tnt_64] = "long",
        [ppt_mode] = "mode",   [ppt_ovf] = "ovf",
    };
    cr_assert_not_null(names[packet->type]);
    fputs(packet->type == ppt_mode && packet->payload.mode.leaf ? "tsx" : names[packet->type], out);
    if (packet->type == ppt_tnt_8 || packet->type == ppt_tnt_64)
        fprintf(out, "/%u:%lx", packet->payload.tnt.bit_size, packet->payload.tnt.payload);
    if (packet->type >= ppt_fup && packet->type <= ppt_tip_pgd && packet->size > 1)
        fprintf(out, "/%u:%lx", (packet->size - 1) * 8, packet->payload.ip.ip);
    fputc(' ', out);
}

// Ends the trace. Each packet but PAD is written as NAME/BITS:VALUE.
static void assert_packets(struct encoder *encoder, const char *expected)
{
    encoder_end(encoder);
    struct bytes *trace = encoder->sink.context;
    cr_assert_eq(trace->size % 16, 0);
    struct pt_config config = {sizeof config, trace->data, .end = trace->data + trace->size};
    struct pt_packet_decoder *decoder = pt_pkt_alloc_decoder(&config);
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    struct pt_packet packet;
    int status = pt_pkt_sync_forward(decoder);
    while (status >= 0 && (status = pt_pkt_next(decoder, &packet, sizeof packet)) >= 0)
        if (packet.type != ppt_pad)
            print_packet(out, &packet);
    fclose(out);
    cr_assert_eq(status, -pte_eos);
    cr_assert(strcmp(text, expected) == 0, "%s", text);
    free(text);
    pt_pkt_free_decoder(decoder);
    free(trace->data);
}

Test(encoder, addresses_are_compressed)
{
    struct encoder encoder;
    encoder_begin(&encoder, sink_into(&(struct bytes){0}), (struct encoder_options){0});
    encoder_enter(&encoder, 0x401000);
    encoder_indirect(&encoder, 0x402345);
    encoder_indirect(&encoder, 0x512345);
    encoder_leave(&encoder, 0x7ffff7a01234);
    encoder_enter(&encoder, 0x7ffff7a05678);
    encoder_leave(&encoder, 0xffffffffff600000);
    encoder_enter(&encoder, 0x401000);
    encoder_leave(&encoder, 0x4141414141414141);
    assert_packets(&encoder, "psb tsx psbend mode pge/48:401000 tip/16:2345 tip/32:512345 "
                             "pgd/48:7ffff7a01234 pge/16:5678 pgd/48:ffffff600000 pge/48:401000 "
                             "pgd/64:4141414141414141 ");
}

Test(encoder, branches_fill_short_or_long_packets)
{
    for (int long_tnt = 0; long_tnt < 2; long_tnt++) {
        struct encoder encoder;
        struct encoder_options options = {.long_tnt = long_tnt};
        encoder_begin(&encoder, sink_into(&(struct bytes){0}), options);
        encoder_enter(&encoder, 0x1000);
        for (int i = 0; i < (long_tnt ? 49 : 8); i++)
            encoder_conditional(&encoder, i % 4 == 0);
        encoder_system_call(&encoder);
        assert_packets(
            &encoder, long_tnt ? "psb tsx psbend mode pge/48:1000 long/47:444444444444 tnt/2:1 pgd "
                               : "psb tsx psbend mode pge/48:1000 tnt/6:22 tnt/2:0 pgd ");
    }
}

Test(encoder, interrupts_and_overflows)
{
    struct encoder encoder;
    encoder_begin(&encoder, sink_into(&(struct bytes){0}), (struct encoder_options){0});
    encoder_enter(&encoder, 0x1000);
    encoder_conditional(&encoder, true);
    encoder_interrupt(&encoder, 0x1010);
    encoder_enter(&encoder, 0x1010);
    encoder_overflow(&encoder, 0x1020);
    encoder_overflow(&encoder, 0);
    encoder_enter(&encoder, 0x1030);
    assert_packets(&encoder, "psb tsx psbend mode pge/48:1000 tnt/1:1 fup/16:1010 pgd pge/16:1010 "
                             "ovf fup/48:1020 ovf pge/48:1030 ");
}

Test(encoder, psbs_recur_and_name_the_address_only_inside)
{
    struct encoder encoder;
    encoder_begin(&encoder, sink_into(&(struct bytes){0}),
                  (struct encoder_options){.psb_period = 32});
    encoder_enter(&encoder, 0x1000);
    encoder_indirect(&encoder, 0x1010);
    encoder_leave(&encoder, 0x2000);
    encoder_enter(&encoder, 0x1020);
    assert_packets(&encoder, "psb tsx psbend mode pge/48:1000 tip/16:1010 psb tsx mode fup/48:1010 "
                             "psbend pgd/16:2000 psb tsx psbend mode pge/48:1020 ");
}

Test(packet, whatever_we_accept_libipt_reads_alike)
{
    uint64_t random = 3;
    int accepted = 0;
    for (int round = 0; round < 50000; round++) {
        size_t size = 1 + random_below(&random, 12);
        uint8_t *bytes = malloc(size);
        for (size_t i = 0; i < size; i++)
            bytes[i] = random_below(&random, 3) ? (uint8_t)random_below(&random, 256) : i ? 0 : 2;
        struct packet ours = packet_read(bytes, bytes + size);
        if (ours.kind != PACKET_UNKNOWN) {
            struct pt_config config = {sizeof config, bytes, .end = bytes + size};
            struct pt_packet_decoder *decoder = pt_pkt_alloc_decoder(&config);
            struct pt_packet theirs;
            pt_pkt_sync_set(decoder, 0);
            int read = pt_pkt_next(decoder, &theirs, sizeof theirs);
            if (read != ours.size)
                cr_assert_fail("%02x: %d bytes, not %d", bytes[0], ours.size, read);
            if (ours.kind == PACKET_TNT &&
                ours.payload != (1ULL << theirs.payload.tnt.bit_size | theirs.payload.tnt.payload))
                cr_assert_fail("TNT %lx", ours.payload);
            pt_pkt_free_decoder(decoder);
            accepted++;
        }
        free(bytes);
    }
    cr_assert_gt(accepted, 20000);
}
