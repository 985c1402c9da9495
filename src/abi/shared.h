// The memory that the fuzzer shares with the target's process, and the calls made through it.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>

#include "abi/address_space.h"
#include "abi/clients.h"
#include "abi/limits.h"
#include "abi/session.h"
#include "abi/thread_state.h"

#define SHARED_END        (SHARED_BASE + sizeof(struct shared))
#define SHARED_FILE_BYTES (sizeof(struct shared) + INPUT_MAX_SIZE)

#define PAGE_BYTES   4096UL
#define PAGE_ALIGNED _Alignas(PAGE_BYTES)

enum {
    SHARED_FD = 3,
    RUNTIME_CANNOT_MAP = 125, // its exit status when it cannot reach the fuzzer
    PATH_BYTES = 4096,
    HOT_CODE_BYTES = 64 << 20,
    COLD_CODE_BYTES = 56 << 20,
    MAX_POINTS = 4 << 20,
    TABLE_ENTRIES = 2 << 20,
    GROUP_SLOTS = 16, // counters to a cache line
    MAX_GROUPS = 1 << 16,
    MAX_SLOTS = MAX_GROUPS * GROUP_SLOTS,
    MAX_RESULT_HITS = MAX_SLOTS + MAX_SLOTS / 2,
    CODE_SAMPLE_BYTES = 256, // of generated code, sent along for translation
    NO_REGISTER = 0xff,
};

// A host address at which every register holds the guest's value, about to run the instruction at
// `guest`. Signals are delivered at points, and a fault is blamed on the point before it.
struct point {
    uint64_t guest;
    uint32_t host;
    uint16_t marked;  // the counter group that the code from here on takes as marked, or 0
    uint8_t borrowed; // the register that its first host instruction spills, or NO_REGISTER
};

struct cache {
    PAGE_ALIGNED uint8_t hot[HOT_CODE_BYTES];
    uint8_t cold[COLD_CODE_BYTES];
    PAGE_ALIGNED uint64_t tables[TABLE_ENTRIES]; // host addresses, for returns and indirect jumps
    struct point points[MAX_POINTS];             // in rising host order
    _Atomic uint32_t point_count;                // released after the points that it covers
    uint32_t group_count;                        // of counters in use
    bool has_ticks;                              // see GS_TICKS
    uint32_t dispatcher; // code that jumps to the guest address in GS_TARGET, with rcx spilled
};

// Where the runtime serves the input from memory.
enum input_route {
    INPUT_AT_PATH,
    INPUT_ON_STDIN,     // and at its path too
    INPUT_BY_DRIVER,    // likewise; see abi/driver.h
    INPUT_ON_SOCKET,    // as a session; see abi/session.h
    INPUT_IN_ARGUMENTS, // in place of the first @@ after argv[0]; NULs separate arguments
    INPUT_IN_VARIABLE,  // up to its first NUL, as the value of setup.input_variable
};

// Some programs read their input in a loop that its end does not end. If the empty input leaves the
// target in such a loop, any run that gets there after reading past its input is over.
struct idle_loop {
    uint32_t count;      // one more than fit, if there are too many
    uint64_t places[64]; // of its ticks, each with the stack pointer
};

enum idle_loop_search {
    IDLE_LOOP_NONE,
    IDLE_LOOP_LEARNING, // the run ends once its registers and its stack repeat
    IDLE_LOOP_KNOWN,
};

struct setup {
    char executable[PATH_BYTES];
    char scratch[PATH_BYTES];     // the only tree in which files come and go
    char directory[PATH_BYTES];   // in there: where the target starts, and may write
    char input_path[PATH_BYTES];  // where the input is, when it has to be on disk
    char input_alias[PATH_BYTES]; // what the target was told
    char input_variable[256];     // a name, which the target's environment has already
    char preload[PATH_BYTES];     // see CALL_ENTRY_POINT
    struct stat input_status, null_status;
    struct statx input_statx;
    uint64_t real_time, monotonic_time; // nanoseconds: the moment at which every run starts
    uint64_t raw_time, boot_time;       // the same, on two more clocks
    bool snapshot_taken;                // so a runtime that starts now is following an exec
    uint32_t clients;                   // a CLIENT_BIT for each
    enum input_route input_route;
    struct endpoint endpoint; // for INPUT_ON_SOCKET; none for a search
    bool may_be_crash[256];   // by exit status
    bool show_output;
    bool favours_speed;  // as a campaign does, over making every check in every run: see view.h
    bool writes_outside; // the sandbox lets the target change files outside `scratch`
    bool has_network;    // likewise, reach any socket
    bool follows_daemon; // see daemon.h
    bool leaves_waiting_parent; // likewise
    enum idle_loop_search idle_loop;
    bool restore; // a worker may run more than one input
    bool native;  // nothing is translated: see native.h
    bool muted;   // in native mode, the next worker's output is dropped even if shown
};

// The inputs' bytes follow `struct shared` in its file, and the target maps them at BATCH_DATA. If
// they do not fit together, they come in turns.
struct shared_batch {
    uint32_t count;      // the end of those whose bytes are there
    bool only_news;      // see `known`
    bool keeps_dialogue; // as in struct request
    bool is_observed;    // see CALL_HOLD
    uint32_t schedule;   // as in struct request
    struct {
        uint32_t offset, size;
    } inputs[LONG_BATCH_INPUTS];
};

// An edge increments its slot and marks the slot's group, neither of which takes a branch. The
// marks lead the collection to the few cache lines that a run has touched.
struct counters {
    _Alignas(64) uint8_t marks[MAX_GROUPS];
    uint32_t slots[MAX_SLOTS];
    uint16_t marked[MAX_GROUPS]; // room for the collection
};

struct slot_hit {
    uint32_t slot, count;
};

// Why the runtime has ended a run.
enum run_ending {
    ENDING_EXIT, // it has not
    ENDING_IDLE,
    ENDING_DEADLOCK,
};

// What the runtime has seen the current run do.
struct run_notes {
    uint8_t read_input;
    uint8_t used_socket;
    uint8_t crash_signal; // one that killed a child, or whose handler did nothing but exit
    uint8_t wrote_files;  // the scratch directory needs sweeping
    uint8_t read_past_end;
    uint8_t had_threads, had_children;
    uint8_t needed_fork; // results.fork says why
    uint8_t ending;      // an enum run_ending
    uint16_t skipped_ms; // of waiting, since the target started
};

enum slowdown_kind {
    SLOWDOWN_CALL,
    SLOWDOWN_MEMORY,      // the run has changed too many pages
    SLOWDOWN_VAST_MEMORY, // at the snapshot, too much is writable, or some is shared
    SLOWDOWN_CONSTRUCTOR, // the snapshot is before the entry point
};

// The system call that has made the snapshot early, or a run cost a fork.
struct slowdown {
    uint32_t kind, call;
    uint64_t nanoseconds;   // that it costs a run, or 0; for the snapshot, the least seen
    char path[128];         // that it names, if any
    uint64_t rip, rsp, rbp; // after it
    uint64_t stack[1024];
};

// What a run with no endpoint has seen.
struct socket_search {
    uint32_t count;
    struct found_socket {
        struct endpoint endpoint;
        uint8_t is_awaited; // a server's, on which it has waited
    } sockets[32];
    uint8_t read_stdin, left_waiting_parent;
};

// A worker that restores itself reports its runs here. One that dies leaves the counters and
// `notes` for the fuzzer to read.
struct results {
    _Atomic uint32_t done; // the index of the input being run; released after its predecessor
    uint32_t doubted;      // unless 0, the runs from this one on may have begun with dirty pages
    uint32_t hit_count;
    struct run_notes notes;
    struct result {
        uint32_t first_hit, hit_count;
        uint32_t branches; // if it has left out its hits
        uint8_t exit_status;
        bool has_new_case; // from the client for those
        struct run_notes notes;
    } runs[LONG_BATCH_INPUTS];
    uint64_t clock_lag;     // behind the kernel's monotonic clock, once the kernel has taken over
    uint64_t worker_exited; // by that clock, less the time that the worker took to start; or 0
    struct slowdown early_snapshot, fork;
    struct idle_loop idle_loop;
    struct socket_search search;
    uint64_t parents_files; // a bit for each that the parent of daemon.h keeps open
    uint32_t dialogue_size;
    uint8_t dialogue[MAX_DIALOGUE_BYTES];
    uint32_t missing_size;
    char missing[PATH_BYTES]; // paths that may be in the scratch directory and were not found; each
                              // ends in a NUL
    uint32_t complaint_size;
    char complaint[1024]; // what was written to stderr before the entry point
    struct held_threads held;
    struct slot_hit hits[MAX_RESULT_HITS];
};

// Each call blocks until the fuzzer answers.
enum call_kind {
    // (exit, target, bytes of code in `text` or -1, whether the run may have threads or children)
    // -> a host address or an ANSWER_*.
    CALL_TRANSLATE,
    // (length, alignment, whether a native loader asks), a path in `text` -> the address that is
    // kept for that file.
    CALL_PLACE,
    // (address, file offset, enum mapper), a path in `text`: code from that file is mapped.
    // -> the address of an executable's entry point, an ANSWER_*, or 0.
    CALL_MAPPED,
    // (address, length): memory that may hold a module's code has become writable.
    CALL_UNPROTECTED,
    // A path in `text` -> whether an exec of that program can be followed.
    CALL_EXEC,
    // (libraries loaded so far) -> the address of dlopen, to be called on setup.preload; or 0.
    CALL_ENTRY_POINT,
    // (address): translated code is to leave by EXIT_HOOK there.
    CALL_HOOK,
    // From now on, translated code is to count ticks. The caller must not go on where it was.
    CALL_ADD_TICKS,
    // (whether the target has closed it, offset in the input): play the rest of the session over a
    // real socket.
    CALL_REAL_SOCKET,
    // Put the current input on disk.
    CALL_WRITE_INPUT,
    // The batch is done, or the results need collecting, or the scratch directory sweeping.
    CALL_IDLE,
    // (client): its half in the fuzzer has something to do.
    CALL_CLIENT,
    // (enum hold_reason, pid), its program in `text`: the run is about to end, as results.held
    // says.
    CALL_HOLD,
    // (errno), a cause in `text`: the runtime cannot go on. Never answered.
    CALL_GIVE_UP,
    // A whole message in `text`: nor can the driver.
    CALL_GIVE_UP_SAYING,
    // From the fork server: the snapshot is taken. The answer asks for a worker.
    CALL_READY,
    // From the fork server: (its pid), as the worker has left processes -> whether one is at work.
    CALL_ORPHANS,
    // From the fork server: (waitpid status). The answer asks for the next worker.
    CALL_WORKER_ENDED,
};

enum {
    ANSWER_SEND_CODE = 1, // the target is in no module: ask again with its bytes
    ANSWER_NOT_CODE = 2,  // let the jump fault
    ANSWER_LOADER = 3,    // the executable is a dynamic loader, and will map the program itself
    ANSWER_OVER_CODE = 4, // the mapping has replaced some of a module
};

enum mapper {
    MAPPED_AS_EXECUTABLE,
    MAPPED_AS_LOADER,
    MAPPED_BY_GUEST,
    MAPPED_AFTER_EXEC, // by a program that a run has executed
};

struct mailbox {
    _Atomic uint32_t lock;  // a futex: threads and child processes share the workers' mailbox
    _Atomic uint32_t asked; // a futex: the caller releases 1, the fuzzer 0 after the answer
    uint32_t kind;
    uint64_t arguments[4];
    uint64_t answer;
    char text[PATH_BYTES];
};

struct shared {
    // Only the fuzzer can write these.
    struct cache cache;
    struct setup setup;
    struct shared_batch batch;
    _Alignas(64) uint8_t known[MAX_SLOTS]; // by slot: some of the buckets that are no news

    // The target can write anything here, so the fuzzer checks all that it reads.
    PAGE_ALIGNED struct counters counters;
    struct results results;
    _Atomic uint32_t doorbell;         // a futex: incremented after a call is put in either mailbox
    uint32_t fuzzer_core, target_core; // when each last waited; see spin.h
    struct mailbox calls;
    struct client_memory clients;

    // Workers do not inherit this, so the fuzzer may believe it.
    PAGE_ALIGNED struct {
        _Atomic int32_t worker; // its pid, or 0
        int32_t pid;            // in native mode, the server's own
        uint64_t vdso;          // likewise, where the vDSO lies; or 0
        struct mailbox calls;
    } server;
};

_Static_assert(SHARED_END <= STACK_FILTER, "address_space.h");
_Static_assert(offsetof(struct shared, cache.hot) == 0, "code is mapped executable from offset 0");
_Static_assert(sizeof(struct point) == 16, "a point");
_Static_assert(MAX_GROUPS - 1 <= UINT16_MAX, "point.marked holds a group");

// Moves the hit counts of the marked groups to `hits`, which has room for MAX_SLOTS, and leaves the
// counters clear. Compiled into both sides. Uses SSE registers.
uint32_t counters_collect(struct counters *counters, uint32_t group_count, struct slot_hit *hits);
// If `known` has the bucket of every count, clears the counters and gives their sum. Likewise.
bool counters_dismiss(struct counters *counters, uint32_t group_count, const uint8_t *known,
                      uint32_t *sum);
