// A traced module that is nothing but the given code.
#pragma once

#include "abi/shared.h"
#include "translate/space.h"

enum {
    CODE_ADDRESS = 0x1000, // in the module
    BIAS = 0x48000000,
    CODE = BIAS + CODE_ADDRESS,
};

struct fixture {
    struct segment segment;
    struct module module;
    struct space space;
};

static inline void fixture_open(struct fixture *fixture, const void *code, size_t size)
{
    *fixture = (struct fixture){
        .segment = {CODE_ADDRESS, size, CODE_ADDRESS, size, code, .executable = true},
        .module = {.name = "module", .role = MODULE_LIBRARY, .traced = true},
    };
    fixture->module.image = (struct image){
        .segments = &fixture->segment,
        .segment_count = 1,
        .end = CODE_ADDRESS + size + PAGE_BYTES,
    };
    space_admit(&fixture->space, &fixture->module, CODE, CODE_ADDRESS);
}

static inline void fixture_close(struct fixture *fixture)
{
    space_close(&fixture->space);
}
