/* What the kernel alone charges any reader of a set of journal files.
 *
 *   floor FILE...
 *
 * Prints three best times in ms: to open all files, to also read 60 objects of each, and to map all
 * objects instead. It trusts the files. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

/* Where the header has the offsets of the first entry array and the last object. */
enum { FIRST_ARRAY = 176 / 8, LAST_OBJECT = 136 / 8, FAULT_WINDOW = 64 << 10 };

static void check(int holds, const char *path) {
    if (holds) return;
    perror(path);
    exit(1);
}

/* Opens a file and reads its header. Then reads `objects` small pieces, spread over the objects,
 * and maps all of those if `maps`. */
static void visit(const char *path, int objects, int maps) {
    struct stat status;
    uint64_t header[34], piece[32];
    int file = open(path, O_RDONLY);
    check(file >= 0 && !fstat(file, &status) && pread(file, header, sizeof header, 0) > 0, path);
    uint64_t first = header[FIRST_ARRAY], last = header[LAST_OBJECT];
    for (int i = 0; i < objects; i++)
        check(pread(file, piece, sizeof piece, first + (last - first) / objects * i) > 0, path);
    if (maps) {
        volatile char *bytes = mmap(NULL, status.st_size, PROT_READ, MAP_SHARED, file, 0);
        check(bytes != MAP_FAILED, path);
        for (uint64_t offset = first; offset < last; offset += FAULT_WINDOW) (void)bytes[offset];
        munmap((void *)bytes, status.st_size);
    }
    close(file);
}

static double milliseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

static double best_time(char **paths, int objects, int maps) {
    double best = 1e18;
    for (int round = 0; round < 10; round++) {
        double start = milliseconds();
        for (char **path = paths; *path; path++) visit(*path, objects, maps);
        double time = milliseconds() - start;
        if (time < best) best = time;
    }
    return best;
}

int main(int argc, char **argv) {
    (void)argc;
    printf("%.3f | %.3f | %.3f\n", best_time(argv + 1, 0, 0), best_time(argv + 1, 60, 0),
           best_time(argv + 1, 0, 1));
    return 0;
}
