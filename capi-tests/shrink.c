/* shrink LIBRARY FILE MODE: cuts FILE in half under an open reader and prints the entries read.
 *
 *   plain     just that
 *   blocked   reads in a second thread, with every signal blocked, as rsyslog does
 *   handler   the host has a SIGBUS handler, which must get the host's fault and not ours
 *   foreign   the host has none: its own fault must kill it
 *   sent      so must a SIGBUS that is sent
 *   unloaded  like handler, but the host's fault comes after dlclose */
#include "transcript.h"

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>

static void *library;
static const char *path;
static sd_journal *j;

#define CALL(name, ...) ((__typeof__(&name))dlsym(library, #name))(__VA_ARGS__)

static void *read_across_the_cut(void *unused) {
    struct stat status;
    int entries = 0, result;
    while ((result = CALL(sd_journal_next, j)) > 0) {
        const void *data;
        size_t size;
        while (CALL(sd_journal_enumerate_data, j, &data, &size) > 0) REQUIRE(memchr(data, '=', size));
        if (++entries == 10) REQUIRE(stat(path, &status) == 0 && truncate(path, status.st_size / 2) == 0);
    }
    REQUIRE(result == 0);
    printf("%d\n", entries);
    fflush(stdout);
    return unused;
}

static void own_fault(void) {
    volatile char *page = mmap(NULL, 1, PROT_READ, MAP_SHARED, memfd_create("empty", 0), 0);
    REQUIRE(page != MAP_FAILED);
    (void)*page;
}

static void on_sigbus(int number, siginfo_t *info, void *context) {
    _exit(number == SIGBUS && info->si_code == BUS_ADRERR && context ? 42 : 1);
}

int main(int argc, char **argv) {
    REQUIRE(argc == 4);
    path = argv[2];
    const char *mode = argv[3];
    int unloads = !strcmp(mode, "unloaded"), handles = unloads || !strcmp(mode, "handler");
    if (handles) sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = on_sigbus, .sa_flags = SA_SIGINFO}, NULL);

    REQUIRE((library = dlopen(argv[1], RTLD_NOW)));
    REQUIRE(CALL(sd_journal_open_files, &j, (const char *[]){path, NULL}, 0) == 0);
    if (!strcmp(mode, "blocked")) {
        sigset_t all;
        pthread_t thread;
        sigfillset(&all);
        pthread_sigmask(SIG_BLOCK, &all, NULL);
        REQUIRE(pthread_create(&thread, NULL, read_across_the_cut, NULL) == 0 && pthread_join(thread, NULL) == 0);
    } else {
        read_across_the_cut(NULL);
    }
    if (unloads) {
        CALL(sd_journal_close, j);
        REQUIRE(dlclose(library) == 0);
    }
    if (!strcmp(mode, "sent")) raise(SIGBUS);
    if (handles || !strcmp(mode, "foreign")) own_fault();
    return 0;
}
