/* extensions DIRECTORY: the calls of journalkit.h on the 200-entry fixture, and what they refuse. */
#include "transcript.h"

#include <journalkit.h>

static uint64_t count(sd_journal *j) {
    uint64_t entries;
    REQUIRE(journalkit_count(j, &entries) == 0);
    return entries;
}

static uint64_t seqnum(sd_journal *j) {
    uint64_t number;
    REQUIRE(sd_journal_get_seqnum(j, &number, NULL) == 0);
    return number;
}

/* With a NULL handle, or with a handle and NULL for the argument. */
static void refuses_null(sd_journal *j) {
    void *volatile null = NULL;
    REQUIRE(journalkit_add_match_not(j, null, 0) == -EINVAL);
    REQUIRE(journalkit_add_match_field(j, null, true) == -EINVAL);
    REQUIRE(journalkit_add_match_glob(j, null, true) == -EINVAL);
    REQUIRE(journalkit_count(j, null) == -EINVAL);
    REQUIRE(journalkit_get_boots(j, null) == -EINVAL);
    REQUIRE(journalkit_get_current_file(j, null) == -EINVAL);
    REQUIRE(journalkit_get_fields(j, null) == -EINVAL);
    REQUIRE(journalkit_seek_cursor_direction(j, null, true) == -EINVAL);
    REQUIRE(journalkit_get_checkpoint(j, null) == -EINVAL);
    REQUIRE(journalkit_seek_checkpoint(j, null) == -EINVAL);
    REQUIRE(journalkit_next_notice(j, null) == -EINVAL);
}

int main(int argc, char **argv) {
    REQUIRE(argc == 2);
    sd_journal *j = open_directory(argv[1]);
    const journalkit_field *fields;
    const char *path;
    refuses_null(NULL);
    refuses_null(j);
    REQUIRE(journalkit_get_fields(j, &fields) == -EADDRNOTAVAIL);
    REQUIRE(journalkit_get_current_file(j, &path) == -EADDRNOTAVAIL);
    REQUIRE(journalkit_add_match_not(j, "PRIORITY", 0) == -EINVAL);
    REQUIRE(journalkit_add_match_field(j, "lower", true) == -EINVAL);
    REQUIRE(journalkit_add_match_glob(j, "MESSAGE=[", true) == -EINVAL);
    REQUIRE(journalkit_seek_cursor_direction(j, "i=1", true) == -EINVAL);
    REQUIRE(count(j) == 200);

    char *cursor, *checkpoint;
    REQUIRE(sd_journal_next_skip(j, 58) == 58 && sd_journal_get_cursor(j, &cursor) == 0);
    REQUIRE(journalkit_get_fields(j, &fields) == 7);
    REQUIRE(fields[6].name_size == 5 && fields[6].size == 100006 && fields[6].data[100005] == '9');
    REQUIRE(journalkit_get_current_file(j, &path) == 0 && strstr(path, "/system.journal"));
    REQUIRE(journalkit_get_checkpoint(j, &checkpoint) == 0);

    REQUIRE(journalkit_add_match_not(j, "PRIORITY=1", 0) == 0 && count(j) == 175);
    REQUIRE(journalkit_seek_cursor_direction(j, cursor, true) == 1 && seqnum(j) == 59);
    REQUIRE(journalkit_seek_cursor_direction(j, cursor, false) == 1 && seqnum(j) == 57);
    REQUIRE(journalkit_add_match_field(j, "TAG", true) == 0 && count(j) == 2);
    REQUIRE(journalkit_seek_cursor_direction(j, cursor, true) == 0);

    sd_journal_flush_matches(j);
    REQUIRE(journalkit_seek_checkpoint(j, checkpoint) == 0 && sd_journal_next(j) == 1 && seqnum(j) == 59);
    checkpoint[strlen(checkpoint) - 1] = 0;
    REQUIRE(journalkit_seek_checkpoint(j, checkpoint) == -EINVAL);

    journalkit_boot *boots;
    REQUIRE(journalkit_get_boots(j, &boots) == 1);
    REQUIRE(journalkit_set_time_window(j, boots->first_usec + 1, boots->last_usec - 1) == 0 && count(j) == 198);
    free(boots);
    free(checkpoint);
    free(cursor);
    sd_journal_close(j);
    return 0;
}
