// Plays a session against the target over a real socket, in the sandbox's private network.
#pragma once

#include "exec/back_end.h"

// Call it before the target starts or goes on. `session` must outlive the driver. A target that
// starts earlier needs spaces_add_network first.
struct socket_driver *socket_driver_open(const struct executor_setup *setup, struct input session,
                                         struct error *error);
// Does nothing to NULL.
void socket_driver_close(struct socket_driver *driver);

// How long from its opening the target may rest without its socket. By default, a second.
void socket_driver_set_patience(struct socket_driver *driver, uint32_t patience_ms);

// Never blocks. Takes the target's replies, and if `is_at_rest` (none of its threads is running),
// does the next thing: connects or accepts, sends a message, half-closes, or closes. True once the
// connection is closed and the target is at rest again, or if it never opens its socket.
bool socket_driver_step(struct socket_driver *driver, bool is_at_rest);

// Whether the target has yet to take something that we have sent. This may take milliseconds.
bool socket_driver_has_unread(const struct socket_driver *driver);

// As in abi/session.h. Valid until the next step.
struct input socket_driver_dialogue(const struct socket_driver *driver);
