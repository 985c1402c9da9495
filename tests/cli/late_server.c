// A server that is busy with its start for as long as the file that argv[1] names is empty. It
// greets its first client.
#include <netinet/in.h>
#include <sys/socket.h>

#include "../guests/guest.h"

int main(int argc, char **argv)
{
    EXPECT(argc > 1);
    int file = open(argv[1], O_RDONLY);
    for (char byte; pread(file, &byte, 1, 0) == 0;)
        continue;
    struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons(7002), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int server = socket(AF_INET, SOCK_STREAM, 0);
    EXPECT(bind(server, (struct sockaddr *)&address, sizeof address) == 0 && !listen(server, 1));
    EXPECT(write(accept(server, NULL, NULL), "hello", 5) == 5);
}
