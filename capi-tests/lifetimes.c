/* lifetimes DIRECTORY: all of an entry's pointers stay valid until the position moves, compressed
 * or not, and a handle may move between threads. libsystemd promises less, so this is ours alone. */
#include "transcript.h"

#include <pthread.h>

static void *check_entry(void *handle) {
    sd_journal *j = handle;
    struct { const void *data; size_t size; void *copy; } held[64];
    size_t count = 0, size;
    const void *data;
    SD_JOURNAL_FOREACH_DATA(j, data, size) {
        REQUIRE(count < 64);
        held[count].data = data;
        held[count].size = size;
        held[count++].copy = memcpy(malloc(size), data, size);
    }
    REQUIRE(count > 0);

    /* None of these moves the position. */
    const char *name;
    REQUIRE(sd_journal_get_data(j, "MESSAGE", &data, &size) == 0);
    REQUIRE(sd_journal_get_data(j, "ABSENT", &data, &size) == -ENOENT);
    SD_JOURNAL_FOREACH_DATA(j, data, size) {}
    REQUIRE(sd_journal_query_unique(j, "LARGE") == 0);
    SD_JOURNAL_FOREACH_UNIQUE(j, data, size) {}
    SD_JOURNAL_FOREACH_FIELD(j, name) {}
    REQUIRE(sd_journal_process(j) >= 0);

    while (count--) {
        REQUIRE(memcmp(held[count].data, held[count].copy, held[count].size) == 0);
        free(held[count].copy);
    }
    return NULL;
}

int main(int argc, char **argv) {
    REQUIRE(argc == 2);
    sd_journal *j = open_directory(argv[1]);
    int entries = 0;
    SD_JOURNAL_FOREACH(j) {
        pthread_t thread;
        if (entries++ % 50 != 7)
            check_entry(j);
        else
            REQUIRE(pthread_create(&thread, NULL, check_entry, j) == 0 && pthread_join(thread, NULL) == 0);
    }
    sd_journal_close(j);
    VALUE(entries);
    return 0;
}
