// One small parser, in the forms that `bench/run threads` compares. argv[1] names the form, and
// argv[2] is the input's file or, for the form `argument`, the input itself.
#include <ctype.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    MAX_TEXT = 4096, // bytes; the rest of a file is ignored
    MAX_DEPTH = 32,
    POOL_THREADS = 4,
    START_UP_MICROS = 100 * 1000,
    REJECTED = 1, // exit statuses
    BROKEN = 2,
};

// The parser. It takes numbers, strings, `true`, `false`, and lists of those in brackets.

static bool skip(const char **at, const char *word)
{
    *at += strspn(*at, " \n");
    bool found = strncmp(*at, word, strlen(word)) == 0;
    *at += found ? strlen(word) : 0;
    return found;
}

static bool parse_digits(const char **at)
{
    const char *start = *at;
    while (isdigit((unsigned char)**at))
        ++*at;
    return *at > start;
}

static bool parse_number(const char **at)
{
    skip(at, "-");
    return parse_digits(at) && (!skip(at, ".") || parse_digits(at));
}

static bool parse_string(const char **at)
{
    for (; **at && **at != '"'; ++*at)
        if (**at == '\\' && (*at)[1])
            ++*at;
    return skip(at, "\"");
}

static bool parse_value(const char **at, int depth)
{
    if (skip(at, "\""))
        return parse_string(at);
    if (!skip(at, "["))
        return skip(at, "true") || skip(at, "false") || parse_number(at);
    if (skip(at, "]"))
        return true;
    do {
        if (depth == MAX_DEPTH || !parse_value(at, depth + 1))
            return false;
    } while (skip(at, ","));
    return skip(at, "]");
}

static bool parse(const char *text)
{
    return parse_value(&text, 0) && skip(&text, "") && !*text;
}

// The forms.

struct job {
    char text[MAX_TEXT + 1];
    bool is_valid;
};

static void require(bool condition, const char *what)
{
    if (condition)
        return;
    fprintf(stderr, "cannot %s\n", what);
    exit(BROKEN);
}

static void read_job(struct job *job, const char *path)
{
    int fd = open(path, O_RDONLY);
    ssize_t size = read(fd, job->text, MAX_TEXT);
    require(size >= 0, "read the input");
    job->text[size] = '\0';
    close(fd);
}

static void *do_job(void *context)
{
    struct job *job = context;
    job->is_valid = parse(job->text);
    return NULL;
}

static bool parse_here(const char *path)
{
    struct job job;
    read_job(&job, path);
    do_job(&job);
    return job.is_valid;
}

static bool parse_in_new_thread(const char *path)
{
    struct job job;
    pthread_t thread;
    read_job(&job, path);
    require(pthread_create(&thread, NULL, do_job, &job) == 0, "start a thread");
    pthread_join(thread, NULL);
    return job.is_valid;
}

struct pool {
    pthread_mutex_t lock;
    pthread_cond_t has_work, is_done;
    struct job *waiting, *finished;
};

static void *serve(void *context)
{
    struct pool *pool = context;
    pthread_mutex_lock(&pool->lock);
    for (;;) {
        while (!pool->waiting)
            pthread_cond_wait(&pool->has_work, &pool->lock);
        struct job *job = pool->waiting;
        pool->waiting = NULL;
        pthread_mutex_unlock(&pool->lock);
        do_job(job);
        pthread_mutex_lock(&pool->lock);
        pool->finished = job;
        pthread_cond_signal(&pool->is_done);
    }
    return NULL;
}

static void hand_over(struct pool *pool, struct job *job)
{
    pthread_mutex_lock(&pool->lock);
    pool->waiting = job;
    pthread_cond_signal(&pool->has_work);
    while (pool->finished != job)
        pthread_cond_wait(&pool->is_done, &pool->lock);
    pthread_mutex_unlock(&pool->lock);
}

// Like a service: the log and the threads are there before the input, and last until the exit.
static bool parse_in_pool(const char *path)
{
    static struct pool pool = {.lock = PTHREAD_MUTEX_INITIALIZER,
                               .has_work = PTHREAD_COND_INITIALIZER,
                               .is_done = PTHREAD_COND_INITIALIZER};
    static struct job job;
    int log = open("parser.log", O_WRONLY | O_CREAT | O_APPEND, 0600);
    require(log >= 0, "open parser.log");
    for (int i = 0; i < POOL_THREADS; i++) {
        pthread_t thread;
        require(pthread_create(&thread, NULL, serve, &pool) == 0, "start a thread");
    }
    usleep(START_UP_MICROS);

    read_job(&job, path);
    hand_over(&pool, &job);
    require(dprintf(log, "%s\n", job.is_valid ? "accepted" : "rejected") > 0, "write parser.log");
    return job.is_valid;
}

static const struct form {
    const char *name;
    bool (*accepts)(const char *argument);
} forms[] = {
    {"plain", parse_here},
    {"thread", parse_in_new_thread},
    {"pool", parse_in_pool},
    {"argument", parse},
};

int main(int argc, char **argv)
{
    for (size_t i = 0; argc > 2 && i < sizeof forms / sizeof *forms; i++)
        if (strcmp(argv[1], forms[i].name) == 0)
            return forms[i].accepts(argv[2]) ? 0 : REJECTED;
    fprintf(stderr, "usage: %s plain|thread|pool FILE, or %s argument TEXT\n", argv[0], argv[0]);
    return BROKEN;
}
