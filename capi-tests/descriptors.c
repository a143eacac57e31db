/* descriptors DIRECTORY FILE [BAD...]: opening by path and by descriptor, and who closes what. */
#include "transcript.h"

static int is_open(int fd) { return fcntl(fd, F_GETFD) >= 0; }

static int open_descriptors(void) {
    int count = 0;
    for (int fd = 0; fd < 256; fd++) count += is_open(fd);
    return count;
}

static void read_and_close(sd_journal *j) {
    int fd = sd_journal_get_fd(j);
    show("sd_journal_get_fd", fd < 0 ? fd : 0);
    SHOW(sd_journal_wait(j, 0));
    SHOW(sd_journal_next_skip(j, 10000));
    SHOW(sd_journal_has_persistent_files(j));
    sd_journal_close(j);
}

#define OPEN(call) \
    if (SHOW(call) >= 0) read_and_close(j)

int main(int argc, char **argv) {
    REQUIRE(argc >= 3);
    int at_start = open_descriptors();
    sd_journal *j;
    const char *directory = argv[1], *file = argv[2];

    int fd = open(directory, O_RDONLY | O_DIRECTORY);
    OPEN(sd_journal_open_directory_fd(&j, fd, 0));
    OPEN(sd_journal_open_directory_fd(&j, fd, 0));
    OPEN(sd_journal_open_directory_fd(&j, fd, SD_JOURNAL_TAKE_DIRECTORY_FD | SD_JOURNAL_LOCAL_ONLY));
    VALUE(is_open(fd));
    OPEN(sd_journal_open_directory_fd(&j, fd, SD_JOURNAL_TAKE_DIRECTORY_FD));
    VALUE(is_open(fd));
    OPEN(sd_journal_open_directory_fd(&j, -1, 0));
    OPEN(sd_journal_open_directory_fd(&j, 200, 0));

    fd = open(file, O_RDONLY);
    OPEN(sd_journal_open_directory_fd(&j, fd, SD_JOURNAL_TAKE_DIRECTORY_FD));
    OPEN(sd_journal_open_files_fd(&j, &fd, 0, 0));
    OPEN(sd_journal_open_files_fd(&j, &fd, 1, SD_JOURNAL_SYSTEM));
    OPEN(sd_journal_open_files_fd(&j, (int[]){fd, -1}, 2, 0));
    OPEN(sd_journal_open_files_fd(&j, (int[]){fd, 200}, 2, 0));
    VALUE(is_open(fd));
    OPEN(sd_journal_open_files_fd(&j, &fd, 1, 0));
    VALUE(is_open(fd));

    OPEN(sd_journal_open_files(&j, (const char *[]){NULL}, 0));
    OPEN(sd_journal_open_files(&j, (const char *[]){file, file, NULL}, 0));
    OPEN(sd_journal_open_files(&j, (const char *[]){file, NULL}, SD_JOURNAL_SYSTEM));
    OPEN(sd_journal_open_files(&j, (const char *[]){file, NULL}, SD_JOURNAL_ASSUME_IMMUTABLE));
    for (int i = 3; i < argc; i++) {
        puts(argv[i]);
        OPEN(sd_journal_open_files(&j, (const char *[]){file, argv[i], NULL}, 0));
        OPEN(sd_journal_open_directory(&j, argv[i], 0));
        OPEN(sd_journal_open_directory(&j, argv[i], SD_JOURNAL_OS_ROOT));
        fd = open(argv[i], O_RDONLY | O_NONBLOCK);
        OPEN(sd_journal_open_files_fd(&j, &fd, 1, 0));
        else if (fd >= 0) SHOW(close(fd));
    }
    VALUE(open_descriptors() - at_start);
    return 0;
}
