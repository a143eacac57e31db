/* Prints the results of the sd_id128_* calls, or the catalog's texts for the IDs given.
 * It must print the same on stock and on journalkit. */

#include <locale.h>
#include <stdio.h>
#include <stdlib.h>

#include <systemd/sd-journal.h>

static sd_id128_t id;

#define SHOW(call)                                                          \
    do {                                                                    \
        id = SD_ID128_ALLF;                                                 \
        int result = call;                                                  \
        printf("%s = %d %s\n", #call, result, SD_ID128_TO_UUID_STRING(id)); \
    } while (0)

static const sd_id128_t app = SD_ID128_ARRAY(c2, 73, 27, 73, 23, db, 45, 4e, a6, 3b, b9, 6e, 79, b5, 3e, 97);

static void show_strings(void) {
    const char *spellings[] = {
        "c273277323db454ea63bb96e79b53e97",     "C2732773-23DB-454E-A63B-B96E79B53E97",
        "00000000000000000000000000000000",     "c273277323db454ea63bb96e79b53e9",
        "c273277323db454ea63bb96e79b53e97\n",   "c273277323db454ea63bb96e79b53e9g",
        "c2732773-23db454e-a63b-b96e79b53e97",  "c273277323db-454e-a63b-b96e79b53e97",
        "{c2732773-23db-454e-a63b-b96e79b53e}", "", NULL,
    };
    for (size_t i = 0; i < sizeof spellings / sizeof *spellings; i++) {
        SHOW(sd_id128_from_string(spellings[i], &id));
        SHOW(sd_id128_from_string(spellings[i], NULL));
        SHOW(sd_id128_string_equal(spellings[i], app));
    }
    puts(SD_ID128_TO_STRING(app));
}

static void show_host_ids(sd_id128_t *ret) {
    SHOW(sd_id128_get_machine(ret));
    SHOW(sd_id128_get_boot(ret));
    SHOW(sd_id128_get_invocation(ret));
    const sd_id128_t apps[] = {app, SD_ID128_NULL};
    for (size_t i = 0; i < 2; i++) {
        SHOW(sd_id128_get_app_specific(apps[1 - i], apps[i], ret));
        SHOW(sd_id128_get_machine_app_specific(apps[i], ret));
        SHOW(sd_id128_get_boot_app_specific(apps[i], ret));
        SHOW(sd_id128_get_invocation_app_specific(apps[i], ret));
    }
}

/* Which bits vary shows both the randomness and the UUID version. */
static void show_random_bits(void) {
    sd_id128_t any = SD_ID128_NULL, every = SD_ID128_ALLF;
    for (int round = 0; round < 200; round++) {
        sd_id128_randomize(&id);
        for (size_t i = 0; i < 2; i++) {
            any.qwords[i] |= id.qwords[i];
            every.qwords[i] &= id.qwords[i];
        }
    }
    printf("%s %s\n", SD_ID128_TO_STRING(any), SD_ID128_TO_STRING(every));
    SHOW(sd_id128_randomize(NULL));
}

static void show_catalog(const char *message_id) {
    char *text = NULL;
    sd_id128_from_string(message_id, &id);
    int result = sd_journal_get_catalog_for_message_id(id, &text);
    printf("%d %d %s\n", result, sd_journal_get_catalog_for_message_id(id, NULL), text ? text : "");
    free(text);
}

int main(int argc, char **argv) {
    setlocale(LC_MESSAGES, "");
    for (int i = 1; i < argc; i++)
        show_catalog(argv[i]);
    if (argc == 1) {
        show_strings();
        show_host_ids(&id);
        show_host_ids(NULL);
        show_random_bits();
    }
    return 0;
}
