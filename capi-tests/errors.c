/* errors DIRECTORY: return values for bad arguments, NULL, no current entry, and use after fork. */
#include "transcript.h"

#include <dlfcn.h>
#include <sys/wait.h>

static const void *data;
static const char *name;
static size_t size;
static uint64_t number, other;
static sd_id128_t id;

/* Every function that takes a handle, with sound arguments. */
static void call_everything(const char *title, sd_journal *j) {
    char *text = NULL;
    printf("== %s\n", title);
    SHOW(sd_journal_get_realtime_usec(j, &number));
    SHOW(sd_journal_get_monotonic_usec(j, &number, &id));
    SHOW(sd_journal_get_seqnum(j, &number, &id));
    SHOW(sd_journal_get_data(j, "MESSAGE", &data, &size));
    SHOW(sd_journal_enumerate_data(j, &data, &size));
    SHOW(sd_journal_enumerate_available_data(j, &data, &size));
    sd_journal_restart_data(j);
    if (SHOW(sd_journal_get_cursor(j, &text)) >= 0) free(text);
    SHOW(sd_journal_test_cursor(j, "t=1"));
    SHOW(sd_journal_get_catalog(j, &text));
    SHOW(sd_journal_get_data_threshold(j, &size));
    SHOW(sd_journal_set_data_threshold(j, 0));
    SHOW(sd_journal_get_usage(j, &number));
    SHOW(sd_journal_get_cutoff_realtime_usec(j, &number, &other));
    SHOW(sd_journal_get_cutoff_monotonic_usec(j, SD_ID128_NULL, &number, &other));
    SHOW(sd_journal_enumerate_unique(j, &data, &size));
    SHOW(sd_journal_query_unique(j, "PRIORITY"));
    SHOW(sd_journal_enumerate_available_unique(j, &data, &size));
    sd_journal_restart_unique(j);
    SHOW(sd_journal_enumerate_fields(j, &name));
    sd_journal_restart_fields(j);
    SHOW(sd_journal_has_runtime_files(j));
    SHOW(sd_journal_has_persistent_files(j));
    SHOW(sd_journal_process(j));
    SHOW(sd_journal_reliable_fd(j));
    SHOW(sd_journal_wait(j, 0));
    SHOW(sd_journal_wait(j, 0));
    int fd = sd_journal_get_fd(j);
    show("sd_journal_get_fd", fd < 0 ? fd : fcntl(fd, F_GETFD) | (fcntl(fd, F_GETFL) & O_NONBLOCK));
    SHOW(sd_journal_get_events(j));
    SHOW(sd_journal_get_timeout(j, &number));
    SHOW(sd_journal_add_match(j, "PRIORITY=6", 0));
    SHOW(sd_journal_add_disjunction(j));
    SHOW(sd_journal_add_conjunction(j));
    sd_journal_flush_matches(j);
    SHOW(sd_journal_seek_cursor(j, "t=1"));
    SHOW(sd_journal_seek_realtime_usec(j, 1));
    SHOW(sd_journal_seek_monotonic_usec(j, SD_ID128_NULL, 1));
    SHOW(sd_journal_seek_tail(j));
    SHOW(sd_journal_seek_head(j));
    SHOW(sd_journal_step_one(j, 1));
    SHOW(sd_journal_next_skip(j, 5));
    SHOW(sd_journal_previous_skip(j, 2));
    SHOW(sd_journal_previous(j));
    SHOW(sd_journal_next(j));
}

static void null_arguments(sd_journal *j) {
    /* Hidden from the compiler, since a header may declare an argument non-null. */
    void *volatile null = NULL;
    puts("== NULL arguments");
    SHOW(sd_journal_get_realtime_usec(j, null));
    SHOW(sd_journal_get_monotonic_usec(j, null, &id));
    SHOW(sd_journal_get_monotonic_usec(j, &number, null));
    SHOW(sd_journal_get_seqnum(j, null, null));
    SHOW(sd_journal_get_data(j, "MESSAGE", null, null));
    SHOW(sd_journal_get_data(j, null, &data, &size));
    SHOW(sd_journal_get_cursor(j, null));
    SHOW(sd_journal_enumerate_data(j, null, &size));
    SHOW(sd_journal_enumerate_data(j, &data, null));
    SHOW(sd_journal_enumerate_fields(j, null));
    SHOW(sd_journal_get_data_threshold(j, null));
    SHOW(sd_journal_get_usage(j, null));
    SHOW(sd_journal_get_timeout(j, null));
    SHOW(sd_journal_get_catalog(j, null));
    SHOW(sd_journal_get_cutoff_realtime_usec(j, null, null));
    SHOW(sd_journal_get_cutoff_realtime_usec(j, &number, null));
    SHOW(sd_journal_get_cutoff_realtime_usec(j, &number, &number));
    SHOW(sd_journal_get_cutoff_monotonic_usec(j, id, null, null));
    SHOW(sd_journal_get_cutoff_monotonic_usec(j, id, null, &number));
    SHOW(sd_journal_get_cutoff_monotonic_usec(j, id, &number, &number));
    SHOW(sd_journal_add_match(j, null, 0));
    /* Stock aborts here if it was built with assertions, as Debian's is. */
    if (dlsym(RTLD_DEFAULT, "journalkit_count"))
        REQUIRE(sd_journal_query_unique(j, null) == -EINVAL);
    SHOW(sd_journal_query_unique(j, "PRIORITY"));
    SHOW(sd_journal_enumerate_unique(j, null, null));
    SHOW(sd_journal_seek_cursor(j, null));
    SHOW(sd_journal_test_cursor(j, null));
    sd_journal *unused;
    SHOW(sd_journal_open(null, 0));
    SHOW(sd_journal_open_namespace(null, "a", 0));
    SHOW(sd_journal_open_directory(null, ".", 0));
    SHOW(sd_journal_open_directory(&unused, null, 0));
    SHOW(sd_journal_open_directory_fd(null, 0, 0));
    SHOW(sd_journal_open_files(null, null, 0));
    SHOW(sd_journal_open_files_fd(null, null, 1, 0));
}

static void names_and_matches(sd_journal *j) {
    const char *names[] = {"", "message", "__CURSOR", "_", "1A", "A B", "A=", "MESSAG", "MESSAGE_",
                           "A123456789012345678901234567890123456789012345678901234567890123456789"};
    const char *matches[] = {"", "=", "A", "A=", "=a", "a=b", "__A=b", "_=b", "1=b", "A==", "A B=c"};
    puts("== names and matches");
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        show(names[i], sd_journal_get_data(j, names[i], &data, &size));
        show(names[i], sd_journal_query_unique(j, names[i]));
    }
    for (size_t i = 0; i < sizeof matches / sizeof *matches; i++)
        show(matches[i], sd_journal_add_match(j, matches[i], 0));
    sd_journal_flush_matches(j);
    SHOW(sd_journal_add_match(j, "PRIORITY=6", SIZE_MAX));
    SHOW(sd_journal_add_match(j, "PRIORITY=5 and more", 10));
    SHOW(sd_journal_next_skip(j, INT32_MAX));
    SHOW(sd_journal_next_skip(j, INT32_MAX + 1ull));
    SHOW(sd_journal_previous_skip(j, UINT64_MAX));
    sd_journal_flush_matches(j);
}

static void cursors(sd_journal *j) {
    const char *texts[] = {
        "", ";", "t", "t=", "t=1;", ";t=1", "t=1;;i=1", "tt=1", "z=1", "t=xyz", "t= 0x60a24181e4000junk",
        "t=-1", "t=0", "t=\\6\\0a24181e4000", "t=1;t=60a2418c00000", "i=5", "m=5", "x=5", "s=1;i=1", "t=1\n",
        "t=ffffffffffffffffff", "s=00000000000000000000000000000000;i=0", "i=zz;t=1", "t=1;\\", "t=1;z",
        "b=01234567-89ab-cdef-0123-456789abcdef;m=4c4b40", "b=0123456789ABCDEF0123456789ABCDEF;m=1",
        "b=0123456789abcdef0123456789abcdef", "s=0123456789abcdef0123456789abcdef;i=5", "i=3;junk", "i=4;junk",
    };
    puts("== cursors");
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) {
        sd_journal_seek_head(j);
        sd_journal_next_skip(j, 3);
        printf("%s\n", texts[i]);
        SHOW(sd_journal_test_cursor(j, texts[i]));
        SHOW(sd_journal_seek_cursor(j, texts[i]));
        if (SHOW(sd_journal_next(j)) > 0 && sd_journal_get_seqnum(j, &number, NULL) == 0) VALUE(number);
    }
}

static void threshold(sd_journal *j) {
    puts("== threshold");
    SHOW(sd_journal_set_data_threshold(j, 4));
    SHOW(sd_journal_get_data_threshold(j, &size));
    VALUE(size);
    sd_journal_seek_head(j);
    sd_journal_next_skip(j, 58);
    SHOW(sd_journal_get_data(j, "LARGE", &data, &size));
    VALUE(size);
    SD_JOURNAL_FOREACH_FIELD(j, name) puts(name);
}

int main(int argc, char **argv) {
    REQUIRE(argc == 2);
    call_everything("NULL handle", NULL);
    sd_journal_close(NULL);

    sd_journal *j = open_directory(argv[1]);
    SHOW(sd_journal_get_data_threshold(j, &size));
    VALUE(size);
    call_everything("no current entry", j);
    call_everything("on an entry", j);

    fflush(stdout);
    if (fork() == 0) {
        call_everything("after fork", j);
        sd_journal_close(j);
        sd_journal *own = open_directory(argv[1]);
        SHOW(sd_journal_next(own));
        sd_journal_close(own);
        exit(0);
    }
    int status;
    REQUIRE(wait(&status) > 0 && status == 0);

    null_arguments(j);
    names_and_matches(j);
    cursors(j);
    threshold(j);
    sd_journal_close(j);

    REQUIRE(sd_journal_open_files(&j, NULL, 0) == 0);
    call_everything("no files", j);
    sd_journal_close(j);
    REQUIRE(sd_journal_open_directory(&j, argv[1], SD_JOURNAL_ASSUME_IMMUTABLE) == 0);
    call_everything("immutable", j);
    sd_journal_close(j);
    return 0;
}
