/* Uses every public macro and inline function of the headers, and prints what they give.
 * Built with stock's headers and with ours, it must print the same. */

#include <stdio.h>

#include <systemd/sd-journal.h>

#define PAIRS(f) f(fc, 2e, 22, bc, 6e, e6, 47, b6, b9, 07, 29, ab, 34, a2, 50, 01)

static const sd_id128_t initialized = PAIRS(SD_ID128_ARRAY);

static void show_ids(void) {
    sd_id128_t id = PAIRS(SD_ID128_MAKE);
    puts(PAIRS(SD_ID128_MAKE_STR) " " PAIRS(SD_ID128_MAKE_UUID_STR));
    printf(SD_ID128_FORMAT_STR "\n", SD_ID128_FORMAT_VAL(id));
    printf(SD_ID128_UUID_FORMAT_STR "\n", SD_ID128_FORMAT_VAL(initialized));
    printf("%s %s\n", SD_ID128_TO_STRING(SD_ID128_NULL), SD_ID128_TO_UUID_STRING(SD_ID128_ALLF));
    printf("%s %u %u\n", SD_ID128_CONST_STR(id), SD_ID128_STRING_MAX, SD_ID128_UUID_STRING_MAX);

    sd_id128_t half = {.qwords = {0, UINT64_MAX}};
    sd_id128_t all[] = {id, half, SD_ID128_NULL, SD_ID128_ALLF};
    for (size_t i = 0; i < 4; i++)
        printf("%d %d %d %d %d\n", sd_id128_equal(all[i], id), sd_id128_is_null(all[i]),
               sd_id128_is_allf(all[i]), sd_id128_in_set(all[i], half, id), sd_id128_in_set(all[i]));
}

static void show_constants(void) {
    const int all[] = {
        SD_JOURNAL_LOCAL_ONLY, SD_JOURNAL_RUNTIME_ONLY, SD_JOURNAL_SYSTEM, SD_JOURNAL_SYSTEM_ONLY,
        SD_JOURNAL_CURRENT_USER, SD_JOURNAL_OS_ROOT, SD_JOURNAL_ALL_NAMESPACES,
        SD_JOURNAL_INCLUDE_DEFAULT_NAMESPACE, SD_JOURNAL_TAKE_DIRECTORY_FD,
        SD_JOURNAL_ASSUME_IMMUTABLE, SD_JOURNAL_NOP, SD_JOURNAL_APPEND, SD_JOURNAL_INVALIDATE,
    };
    for (size_t i = 0; i < sizeof all / sizeof *all; i++)
        printf("%d\n", all[i]);
}

static int show_loops(const char *directory) {
    __attribute__((cleanup(sd_journal_closep))) sd_journal *j = NULL;
    if (sd_journal_open_directory(&j, directory, 0) < 0 || sd_journal_query_unique(j, "PRIORITY") < 0)
        return 1;
    const void *data;
    const char *name;
    size_t size, bytes = 0, entries = 0;
    SD_JOURNAL_FOREACH(j)
        SD_JOURNAL_FOREACH_DATA(j, data, size)
            bytes += size;
    SD_JOURNAL_FOREACH_BACKWARDS(j)
        entries++;
    printf("%zu bytes in %zu entries\n", bytes, entries);
    SD_JOURNAL_FOREACH_UNIQUE(j, data, size)
        printf("%.*s\n", (int)size, (const char *)data);
    SD_JOURNAL_FOREACH_FIELD(j, name)
        puts(name);
    return 0;
}

int main(int argc, char **argv) {
    show_ids();
    show_constants();
    return argc == 2 ? show_loops(argv[1]) : 2;
}
