// A subject for the tests of coverage feedback: tool [FLAG...] [IN OUT]. It copies a module, and takes an edge of its
// own for each opcode, each flag and each number of loops. A file in the working folder makes it misbehave.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <utime.h>

enum { ENTRY_POINT = 15, INTEGER_ADD = 128, INTEGER_SUBTRACT = 130, LOOP_MERGE = 246, COMPUTE = 5, MAX_WORDS = 1 << 20 };

#define CASE(n) case n: sink += n; break;
#define CASES_4(n) CASE(n) CASE(n + 1) CASE(n + 2) CASE(n + 3)
#define CASES_16(n) CASES_4(n) CASES_4(n + 4) CASES_4(n + 8) CASES_4(n + 12)
#define CASES_64(n) CASES_16(n) CASES_16(n + 16) CASES_16(n + 32) CASES_16(n + 48)

static volatile unsigned sink = BUILD;
static uint32_t words[MAX_WORDS];

static int is_asked(const char *name) { return access(name, F_OK) == 0; }

static void note_process(void) {
    FILE *file = fopen("processes", "a");
    fprintf(file, "%d\n", getpid());
    fclose(file);
}

static void misbehave(void) {
    if (is_asked("change")) utime("tool", NULL);
    if (is_asked("crash")) {
        fputs("tool: fold.c:7: fold: Assertion `width' failed.\n", stderr);
        abort();
    }
    if (is_asked("reject")) {
        // More than a pipe holds.
        for (int line = 0; line < 100000; line++) putchar('\n');
        fflush(stdout);
        fputs("error: compute shaders are too hard\n", stderr);
        exit(3);
    }
    if (is_asked("hang")) {
        note_process();
        for (;;) pause();
    }
    if (is_asked("grow")) {
        for (int mebibyte = 0; mebibyte < 200; mebibyte++) memset(malloc(1 << 20), 1, 1 << 20);
        for (;;) pause();
    }
    if (is_asked("litter") && fork() == 0) {
        note_process();
        for (;;) pause();
    }
    while (is_asked("litter") && !is_asked("processes")) usleep(1000);
}

int main(int count, char **arguments) {
    int first_path = 1, loops = 0, is_compute = 0;
    for (; first_path < count && arguments[first_path][0] == '-'; first_path++) {
        switch (arguments[first_path][1]) { CASES_16('a') }
        if (is_asked("crash-on-b") && arguments[first_path][1] == 'b') abort();
    }
    FILE *input = first_path < count ? fopen(arguments[first_path], "rb") : stdin;
    size_t length = fread(words, sizeof *words, MAX_WORDS, input);
    if (length < 5 || words[0] != 0x07230203) return 1;
    for (size_t at = 5; at < length; at += words[at] >> 16) {
        unsigned opcode = words[at] & 0xffff;
        switch (opcode) { CASES_64(0) CASES_64(64) CASES_64(128) CASES_64(192) }
        loops += opcode == LOOP_MERGE;
        is_compute |= opcode == ENTRY_POINT && words[at + 1] == COMPUTE;
        if (opcode == INTEGER_ADD && is_asked("miscompile")) words[at] += INTEGER_SUBTRACT - INTEGER_ADD;
    }
    switch (loops) { CASES_64(0) }
    // A campaign first tries its subject on an empty shader.
    if (is_compute && length > 60) misbehave();
    if (first_path + 1 < count) fwrite(words, sizeof *words, length, fopen(arguments[first_path + 1], "wb"));
}
