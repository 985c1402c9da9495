// The input as a session on a socket. No option asks for it: see target/socket_search.h.
#include "exec/input/mode.h"

const struct input_mode socket_mode = {
    .put = scratch_put_input,
    .route = INPUT_ON_SOCKET,
    .unread_remedy =
        "check its configuration with `truzz-pt run`, or name another socket with --port",
};
