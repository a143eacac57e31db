/* Reading and writing the journal, with the interface of libsystemd's header. See sd-journal(3).
 * Unless a function says otherwise, it returns 0 or more on success and -errno on failure. */

/* The guard of the system's copy, so that only one of the two is ever read. */
#ifndef foosdjournalhfoo
#define foosdjournalhfoo

#include <sys/uio.h>
#include <syslog.h>

#include "sd-id128.h"

#ifdef __cplusplus
extern "C" {
#endif

/* An open set of journal files and a position in it. Use it from one thread at a time. */
typedef struct sd_journal sd_journal;

/* The former name of SD_JOURNAL_SYSTEM. */
#define SD_JOURNAL_SYSTEM_ONLY SD_JOURNAL_SYSTEM

@DECLARATIONS@
#define JK_PRINTF_(text, first) __attribute__((__format__(__printf__, text, first)))

/** Logs a printf-style message at a priority from LOG_EMERG to LOG_DEBUG. */
int sd_journal_print(int priority, const char *format, ...) JK_PRINTF_(2, 3);
int sd_journal_printv(int priority, const char *format, va_list ap) JK_PRINTF_(2, 0);

/** Sends one entry. Each field is a format such as "NAME=%d" and its arguments; NULL ends them. */
int sd_journal_send(const char *format, ...) JK_PRINTF_(1, 0) __attribute__((__sentinel__));

/** What the macros below call, to add the place in the source. */
int sd_journal_print_with_location(int priority, const char *file, const char *line,
                                   const char *func, const char *format, ...) JK_PRINTF_(5, 6);
int sd_journal_printv_with_location(int priority, const char *file, const char *line,
                                    const char *func, const char *format, va_list ap) JK_PRINTF_(5, 0);
int sd_journal_send_with_location(const char *file, const char *line, const char *func,
                                  const char *format, ...) JK_PRINTF_(4, 0) __attribute__((__sentinel__));

/* Entries carry CODE_FILE, CODE_LINE and CODE_FUNC unless this is defined. */
#ifndef SD_JOURNAL_SUPPRESS_LOCATION
#define JK_QUOTE_(token) #token
#define JK_PLACE_(line) "CODE_FILE=" __FILE__, "CODE_LINE=" JK_QUOTE_(line), __func__
#define sd_journal_print(priority, ...) sd_journal_print_with_location(priority, JK_PLACE_(__LINE__), __VA_ARGS__)
#define sd_journal_printv(priority, ...) sd_journal_printv_with_location(priority, JK_PLACE_(__LINE__), __VA_ARGS__)
#define sd_journal_send(...) sd_journal_send_with_location(JK_PLACE_(__LINE__), __VA_ARGS__)
#define sd_journal_sendv(...) sd_journal_sendv_with_location(JK_PLACE_(__LINE__), __VA_ARGS__)
#define sd_journal_perror(...) sd_journal_perror_with_location(JK_PLACE_(__LINE__), __VA_ARGS__)
#endif

/* Loops. Each is one statement, so an `else` after its body belongs to the caller's `if`. */
#define JK_IF_SOUGHT_(seek) if ((seek) < 0) {} else
#define JK_RESTARTED_(j, restart, step, ...) for (restart(j); step((j), __VA_ARGS__) > 0;)

/* Over the entries that match, oldest first and newest first. */
#define SD_JOURNAL_FOREACH(j) JK_IF_SOUGHT_(sd_journal_seek_head(j)) while (sd_journal_next(j) > 0)
#define SD_JOURNAL_FOREACH_BACKWARDS(j) JK_IF_SOUGHT_(sd_journal_seek_tail(j)) while (sd_journal_previous(j) > 0)

/* Over the current entry's fields, the values of the queried field, and all field names. */
#define SD_JOURNAL_FOREACH_DATA(j, data, size) \
    JK_RESTARTED_(j, sd_journal_restart_data, sd_journal_enumerate_available_data, &(data), &(size))
#define SD_JOURNAL_FOREACH_UNIQUE(j, data, size) \
    JK_RESTARTED_(j, sd_journal_restart_unique, sd_journal_enumerate_available_unique, &(data), &(size))
#define SD_JOURNAL_FOREACH_FIELD(j, name) \
    JK_RESTARTED_(j, sd_journal_restart_fields, sd_journal_enumerate_fields, &(name))

/* For __attribute__((cleanup(sd_journal_closep))). */
static __inline__ void sd_journal_closep(sd_journal **j) {
    sd_journal_close(*j);
}

#ifdef __cplusplus
}
#endif

#endif
