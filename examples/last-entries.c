/* Prints the last ten entries of a journal. An ordinary libsystemd program: nothing in it is
 * particular to journalkit.
 *
 *   cc last-entries.c $(pkg-config --cflags --libs journalkit) -o last-entries
 *   ./last-entries [DIRECTORY]
 *
 * Exits with 0 if there were entries, 1 if there were none, and 2 on an error. */

#include <stdio.h>
#include <string.h>
#include <time.h>

#include <systemd/sd-journal.h>

/* Log text is untrusted, so only printable ASCII reaches the terminal. */
static void print_field(sd_journal *journal, const char *name) {
    const void *data;
    size_t size;
    if (sd_journal_get_data(journal, name, &data, &size) < 0) {
        putchar('-');
        return;
    }
    for (size_t i = strlen(name) + 1; i < size; i++) {
        char byte = ((const char *)data)[i];
        putchar(byte >= ' ' && byte <= '~' ? byte : '.');
    }
}

static void print_entry(sd_journal *journal) {
    uint64_t usec = 0;
    sd_journal_get_realtime_usec(journal, &usec);
    time_t seconds = usec / 1000000;
    char date[64];
    strftime(date, sizeof date, "%F %T", localtime(&seconds));
    printf("%s ", date);
    print_field(journal, "SYSLOG_IDENTIFIER");
    printf(": ");
    print_field(journal, "MESSAGE");
    putchar('\n');
}

int main(int argc, char **argv) {
    sd_journal *journal = NULL;
    int result = argc > 1 ? sd_journal_open_directory(&journal, argv[1], 0)
                          : sd_journal_open(&journal, SD_JOURNAL_LOCAL_ONLY);
    if (result >= 0)
        result = sd_journal_seek_tail(journal);
    if (result >= 0)
        result = sd_journal_previous_skip(journal, 10);
    int found = result > 0;
    for (; result > 0; result = sd_journal_next(journal))
        print_entry(journal);
    sd_journal_close(journal);

    if (result < 0) {
        fprintf(stderr, "%s: %s\n", argc > 1 ? argv[1] : "journal", strerror(-result));
        return 2;
    }
    return found ? 0 : 1;
}
