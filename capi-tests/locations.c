/* locations ROOT: which files each way of opening finds, with every combination of flags.
 * ROOT's run and var/log are also mounted at /run and /var/log. Each file has its own PLACE. */
#include "transcript.h"

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

static int by_text(const void *a, const void *b) { return strcmp(*(char **)a, *(char **)b); }

static void show_places(const char *call, int flags, int result, sd_journal **j) {
    printf("flags %d: ", flags);
    if (show(call, result) < 0) return;
    char *places[64];
    size_t count = 0, size;
    const void *data;
    SD_JOURNAL_FOREACH(*j) {
        REQUIRE(count < 64 && sd_journal_get_data(*j, "PLACE", &data, &size) == 0);
        places[count++] = strndup(data, size);
    }
    qsort(places, count, sizeof *places, by_text);
    for (size_t i = 0; i < count; i++) {
        printf("  %s\n", places[i]);
        free(places[i]);
    }
    printf("  runtime %d, persistent %d\n", sd_journal_has_runtime_files(*j), sd_journal_has_persistent_files(*j));
    sd_journal_close(*j);
}

#define OPEN(call) show_places(#call, flags, call, &j)

int main(int argc, char **argv) {
    REQUIRE(argc == 2);
    sd_journal *j;
    int flags;
    for (flags = 0; flags <= 512; flags++) {
        OPEN(sd_journal_open(&j, flags));
        OPEN(sd_journal_open_namespace(&j, "blue", flags));
        OPEN(sd_journal_open_directory(&j, argv[1], flags));
        OPEN(sd_journal_open_directory(&j, "/var/log/journal", flags));
        if (!(flags & SD_JOURNAL_TAKE_DIRECTORY_FD)) {
            int fd = open(argv[1], O_RDONLY | O_DIRECTORY);
            OPEN(sd_journal_open_directory_fd(&j, fd, flags));
            close(fd);
        }
        OPEN(sd_journal_open_container(&j, "absent", flags));
    }
    flags = 0;
    OPEN(sd_journal_open_namespace(&j, NULL, flags));
    OPEN(sd_journal_open_namespace(&j, "absent", flags));
    OPEN(sd_journal_open_container(&j, "not/valid", flags));
    OPEN(sd_journal_open_container(&j, "rootless", flags));
    OPEN(sd_journal_open_container(&j, "virtual", flags));
    /* Last, because the two libraries differ here. */
    puts("== container");
    OPEN(sd_journal_open_container(&j, "guest", flags));
    return 0;
}
