/* journalkit's additions to sd-journal.h. They take the same handle. See libjournalkit(3).
 * Unless a function says otherwise, it returns 0 or more on success and -errno on failure. */

#ifndef JOURNALKIT_H
#define JOURNALKIT_H

#include <stdbool.h>

#include "systemd/sd-journal.h"

#ifdef __cplusplus
extern "C" {
#endif

@DECLARATIONS@
#ifdef __cplusplus
}
#endif

#endif
