// Small sessions of common protocols, for a network campaign that was given no seeds.
#pragma once

#include "abi/session.h"
#include "seeds/seeds.h"

// Adds those that suit the endpoint's role and type of socket. They are the same on every call.
void session_samples_add(struct seed_list *list, const struct endpoint *endpoint);
