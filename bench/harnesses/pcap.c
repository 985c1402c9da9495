// Reads a capture in pcap or pcapng format, through a filter that is compiled for its link type.
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include <pcap/pcap.h>

static const char FILTER[] = "tcp or udp port 53"; // has no name to be looked up

static void read_packet(u_char *sum, const struct pcap_pkthdr *header, const u_char *bytes)
{
    if (header->caplen > 0)
        *sum += bytes[0] + bytes[header->caplen - 1];
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    FILE *file = fmemopen((void *)data, size, "rb");
    if (!file)
        return 0;
    char error[PCAP_ERRBUF_SIZE];
    pcap_t *capture = pcap_fopen_offline(file, error);
    if (!capture) {
        fclose(file);
        return 0;
    }
    struct bpf_program filter;
    if (pcap_compile(capture, &filter, FILTER, 1, PCAP_NETMASK_UNKNOWN) == 0) {
        pcap_setfilter(capture, &filter);
        pcap_freecode(&filter);
    }
    u_char sum = 0;
    pcap_loop(capture, -1, read_packet, &sum);
    pcap_close(capture); // and the file
    return 0;
}
