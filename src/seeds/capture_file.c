#include "seeds/capture_file.h"

#define ZLIB_CONST

#include <errno.h>
#include <pcap/pcap.h>
#include <string.h>
#include <sys/param.h>
#include <zlib.h>

#include "base/memory.h"

enum {
    GZIP_WINDOW = MAX_WBITS + 16,   // zlib's way to ask for a gzip header
    MAX_UNPACKED_BYTES = 256 << 20, // a small gzip file can hold more than memory does
};

static bool is_magic(uint32_t word)
{
    // pcap in microseconds and in nanoseconds, and pcapng
    static const uint32_t magics[] = {0xa1b2c3d4, 0xa1b23c4d, 0x0a0d0d0a};
    for (size_t i = 0; i < COUNT_OF(magics); i++)
        if (word == magics[i] || word == __builtin_bswap32(magics[i]))
            return true;
    return false;
}

static bool is_gzip(struct input file)
{
    return file.size >= 2 && file.data[0] == 0x1f && file.data[1] == 0x8b;
}

static ssize_t read_gzip(void *cookie, char *buffer, size_t size)
{
    z_stream *stream = cookie;
    uLong before = stream->total_out;
    stream->next_out = (Bytef *)buffer;
    stream->avail_out = (uInt)MIN(size, MAX_UNPACKED_BYTES - before);
    int result = inflate(stream, Z_SYNC_FLUSH);
    if (stream->total_out > before || result == Z_STREAM_END)
        return (ssize_t)(stream->total_out - before);
    errno = before == MAX_UNPACKED_BYTES ? EFBIG : EBADMSG;
    return -1;
}

static int close_gzip(void *stream)
{
    return inflateEnd(stream);
}

// `gzip` must outlive the result.
static FILE *open_contents(struct input file, z_stream *gzip)
{
    FILE *contents = NULL;
    *gzip = (z_stream){.next_in = file.data, .avail_in = file.size};
    if (!is_gzip(file))
        contents = fmemopen((void *)file.data, file.size, "r");
    else if (inflateInit2(gzip, GZIP_WINDOW) == Z_OK)
        contents =
            fopencookie(gzip, "r", (cookie_io_functions_t){.read = read_gzip, .close = close_gzip});
    if (!contents)
        out_of_memory();
    return contents;
}

bool is_capture(struct input file)
{
    uint32_t word;
    if (file.size < sizeof word)
        return false;
    z_stream gzip;
    FILE *contents = open_contents(file, &gzip);
    bool is = fread(&word, sizeof word, 1, contents) == 1 && is_magic(word);
    fclose(contents);
    return is;
}

static bool read_packets(pcap_t *pcap, const char *path, struct flows *flows, struct error *error)
{
    int link_type = pcap_datalink(pcap);
    if (!packet_knows_link(link_type))
        return fail(error, "%s has frames of a type that cannot be read (%s)", path,
                    pcap_datalink_val_to_description_or_dlt(link_type));
    struct pcap_pkthdr *header;
    const uint8_t *frame;
    int result;
    size_t count = 0;
    for (; (result = pcap_next_ex(pcap, &header, &frame)) == 1; count++) {
        struct captured_packet packet;
        if (packet_decode(link_type, (struct input){frame, header->caplen}, &packet))
            flows_add(flows, &packet);
    }
    return result == PCAP_ERROR_BREAK ||
           fail(error, "%s is damaged or truncated at packet %zu (%s)", path, count + 1,
                pcap_geterr(pcap));
}

bool capture_file_read(struct input file, const char *path, struct flows *flows,
                       struct error *error)
{
    z_stream gzip;
    FILE *contents = open_contents(file, &gzip);
    char cause[PCAP_ERRBUF_SIZE];
    pcap_t *pcap = pcap_fopen_offline(contents, cause);
    if (!pcap) {
        fclose(contents);
        return fail(error, "%s is damaged or truncated in its header (%s)", path, cause);
    }
    bool ok = read_packets(pcap, path, flows, error);
    pcap_close(pcap);
    return ok;
}
