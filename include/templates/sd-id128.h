/* 128-bit IDs, with the interface of libsystemd's header. See sd-id128(3). */

/* The system's other headers include their own copy of this one. With its guard, whichever
 * comes first defines the type and the macros. */
#ifndef foosdid128hfoo
#define foosdid128hfoo

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>
#include <sys/types.h>

typedef union sd_id128 {
    uint8_t bytes[16];
    uint64_t qwords[2];
} sd_id128_t;

/* Buffer sizes, with the NUL. */
#define SD_ID128_STRING_MAX 33U
#define SD_ID128_UUID_STRING_MAX 37U

/* An ID written as sixteen pairs of hex digits: as an initializer, a value and two strings. */
#define SD_ID128_ARRAY(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p) \
    {{0x##a, 0x##b, 0x##c, 0x##d, 0x##e, 0x##f, 0x##g, 0x##h,          \
      0x##i, 0x##j, 0x##k, 0x##l, 0x##m, 0x##n, 0x##o, 0x##p}}
#define SD_ID128_MAKE(...) ((const sd_id128_t)SD_ID128_ARRAY(__VA_ARGS__))
#define SD_ID128_MAKE_STR(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p) \
    JK_QUOTE4_(a, b, c, d) JK_QUOTE4_(e, f, g, h) JK_QUOTE4_(i, j, k, l) JK_QUOTE4_(m, n, o, p)
#define SD_ID128_MAKE_UUID_STR(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p) \
    JK_QUOTE4_(a, b, c, d) "-" #e #f "-" #g #h "-" #i #j "-" #k #l JK_QUOTE4_(m, n, o, p)
#define JK_QUOTE4_(a, b, c, d) #a #b #c #d

#define SD_ID128_NULL SD_ID128_MAKE(0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0)
#define SD_ID128_ALLF SD_ID128_MAKE(ff, ff, ff, ff, ff, ff, ff, ff, ff, ff, ff, ff, ff, ff, ff, ff)

/* For printf: printf(SD_ID128_FORMAT_STR, SD_ID128_FORMAT_VAL(id)). Evaluates `id` many times. */
#define SD_ID128_FORMAT_STR JK_HEX4_ JK_HEX4_ JK_HEX4_ JK_HEX4_
#define SD_ID128_UUID_FORMAT_STR JK_HEX4_ "-" JK_HEX2_ "-" JK_HEX2_ "-" JK_HEX2_ "-" JK_HEX2_ JK_HEX4_
#define SD_ID128_FORMAT_VAL(id) JK_EACH_BYTE_(JK_BYTE_, id)
#define JK_HEX2_ "%02x%02x"
#define JK_HEX4_ JK_HEX2_ JK_HEX2_
#define JK_BYTE_(id, at) (id).bytes[at]
#define JK_EACH_BYTE_(f, id) JK_FOUR_(f, id, 0), JK_FOUR_(f, id, 4), JK_FOUR_(f, id, 8), JK_FOUR_(f, id, 12)
#define JK_FOUR_(f, id, at) f(id, at), f(id, at + 1), f(id, at + 2), f(id, at + 3)

/* Strings that last until the end of the enclosing block. */
#define SD_ID128_TO_STRING(id) sd_id128_to_string((id), (char[SD_ID128_STRING_MAX]){0})
#define SD_ID128_TO_UUID_STRING(id) sd_id128_to_uuid_string((id), (char[SD_ID128_UUID_STRING_MAX]){0})
#define SD_ID128_CONST_STR(id) ((const char[SD_ID128_STRING_MAX]){JK_EACH_BYTE_(JK_DIGITS_, id), 0})
#define JK_DIGITS_(id, at) "0123456789abcdef"[JK_BYTE_(id, at) / 16], "0123456789abcdef"[JK_BYTE_(id, at) % 16]

static __inline__ int sd_id128_equal(sd_id128_t a, sd_id128_t b) {
    return memcmp(&a, &b, sizeof a) == 0;
}

static __inline__ int sd_id128_is_null(sd_id128_t id) {
    return (id.qwords[0] | id.qwords[1]) == 0;
}

static __inline__ int sd_id128_is_allf(sd_id128_t id) {
    return ~(id.qwords[0] & id.qwords[1]) == 0;
}

/* Whether `id` is among the candidates, which end with SD_ID128_NULL. */
static __inline__ int sd_id128_in_setv(sd_id128_t id, va_list candidates) {
    sd_id128_t candidate;
    do
        candidate = va_arg(candidates, sd_id128_t);
    while (!sd_id128_is_null(candidate) && !sd_id128_equal(candidate, id));
    return !sd_id128_is_null(candidate);
}

static __inline__ int sd_id128_in_set_sentinel(sd_id128_t id, ...) {
    va_list candidates;
    int found;
    va_start(candidates, id);
    found = sd_id128_in_setv(id, candidates);
    va_end(candidates);
    return found;
}

/* Whether the first ID is among the others. */
#define sd_id128_in_set(...) sd_id128_in_set_sentinel(__VA_ARGS__, SD_ID128_NULL)

#endif

/* The functions have a guard of their own: an older system copy lacks some of them. */
#ifndef JOURNALKIT_SD_ID128_H
#define JOURNALKIT_SD_ID128_H

#ifdef __cplusplus
extern "C" {
#endif

/* That copy spells its buffers as arrays. Older compilers do not know that warning. */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wpragmas"
#pragma GCC diagnostic ignored "-Wunknown-warning-option"
#pragma GCC diagnostic ignored "-Warray-parameter"
#pragma GCC diagnostic ignored "-Wredundant-decls"

@DECLARATIONS@
#pragma GCC diagnostic pop

#ifdef __cplusplus
}
#endif

#endif
