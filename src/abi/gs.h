// What translated code finds through %gs: the head of the running thread's `struct thread`.
// Included from assembly too. thread.h pins each offset.
#pragma once

#define GS_SPILL            0 // the guest register that a sequence has borrowed
#define GS_TARGET           8 // the guest address that a branch is going to
#define GS_EXIT             16 // why translated code left the cache: EXIT_* below, or an exit's number
#define GS_RESUME           24 // the host address at which it goes on
#define GS_ENTER            32 // the address of enter_runtime
#define GS_SELF             40
#define GS_STACK            48 // the top of the runtime's stack
#define GS_STEP             56 // TRAP_FLAG while a signal waits for an instruction boundary, else 0
#define GS_FLAGS            64
#define GS_REGS             72  // sixteen registers, in the order of their encodings
#define GS_CLIENT_STATE     200 // for one client's own use; part of the snapshot
#define GS_CLIENT_TEMP      208 // likewise
#define GS_TICKS            216 // 32 bits: loops may turn so many more times before EXIT_TICKS
#define GS_ACCESSES         220 // likewise, for the client that tries schedules
#define GS_CLIENT_REGISTERS 224 // see struct client_registers

#define EXIT_SYSCALL     0 // rcx holds the guest address after the instruction
#define EXIT_ENTRY_POINT 1 // about to run the executable's first instruction
#define EXIT_TIME_STAMP  2 // in place of rdtsc
#define EXIT_RANDOM      3 // of rdrand: GS_TARGET holds its register, plus 16 times its width in bits
#define EXIT_CPUID       4 // in place of cpuid
#define EXIT_HOOK        5 // about to run the instruction that CALL_HOOK has named
#define EXIT_TICKS       6 // see GS_TICKS
#define EXIT_CLIENT      7 // plus the id of the client that is to serve it
// The rest are the translator's, and mean "translate what comes next".
#define EXIT_FIRST_FREE (EXIT_CLIENT + CLIENT_COUNT)

#define TRAP_FLAG 0x100

// Bytes that cannot be decoded (undecoded.h) become
//      ud2
//      jmp   exit
//      (the bytes)
#define POINT_UNDECODED 0xfe // in `borrowed`, of the point at the ud2
#define UNDECODED_EXIT  2    // offsets from there
#define UNDECODED_BYTES 7

// Not an errno: a signal came first, and the system call is to be made again after its handler.
#define SYSCALL_INTERRUPTED (-1000)
