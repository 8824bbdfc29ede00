/* The values of options, and the messages about wrong ones. Letter case never matters. */
#define _GNU_SOURCE

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "command.h"

const char* current_origin;

void quit(int status, const char* format, ...) {
    char message[4096];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    /* In one piece, since the other side may write to the same terminal. */
    (void)fprintf(stderr, "weft_perftest: %s%s%s\n", current_origin ? current_origin : "",
                  current_origin ? ": " : "", message);
    exit(status);
}

void* need(void* memory) {
    if (memory == NULL) quit(FAILURE_STATUS, "there is not enough memory");
    return memory;
}

/* -1 if it is none of them. */
static int place_among(const char* text, const char* words) {
    const size_t length = strlen(text);
    for (int place = 0; *words != '\0'; place++) {
        const size_t word = strcspn(words, " ");
        if (word == length && strncasecmp(text, words, length) == 0) return place;
        words += word + (words[word] == ' ');
    }
    return -1;
}

unsigned read_choice(const char* option, const char* text, const char* words) {
    const int place = place_among(text, words);
    if (place < 0) quit(USAGE_STATUS, "%s takes one of: %s; not \"%s\"", option, words, text);
    return (unsigned)place;
}

uint64_t read_number(const char* option, const char* text, uint64_t most) {
    char* end = NULL;
    errno = 0;
    const uint64_t number = strtoull(text, &end, 10);
    if (!isdigit((unsigned char)*text) || *end != '\0')
        quit(USAGE_STATUS, "%s takes a whole number, not \"%s\"", option, text);
    if (errno != 0 || number > most) quit(USAGE_STATUS, "%s takes at most %" PRIu64, option, most);
    return number;
}

uint64_t read_bytes(const char* option, const char* text) {
    char* unit = NULL;
    text += strspn(text, " ");
    const uint64_t number = strtoull(text, &unit, 10);
    unit += strspn(unit, " ");
    const int place = *unit == '\0' ? 0 : place_among(unit, "b k m g b kb mb gb b kib mib gib");
    if (!isdigit((unsigned char)*text) || place < 0)
        quit(USAGE_STATUS, "%s takes bytes, such as 512, 8k or 4M, not \"%s\"", option, text);
    const int shift = 10 * (place % 4);
    if (number > (uint64_t)INT64_MAX >> shift) quit(USAGE_STATUS, "%s: \"%s\" is too large", option, text);
    return number << shift;
}

/* -1 unless it starts with digits that have at most one point. */
static double read_decimal(const char* text, char** end) {
    const double number = strtod(text, end);
    return *end > text && *end == text + strspn(text, "0123456789.") ? number : -1;
}

double read_seconds(const char* option, const char* text) {
    static const double scales[] = {1, 1e-3, 1e-6, 60};
    char* unit = NULL;
    const double number = read_decimal(text, &unit);
    unit += strspn(unit, " ");
    const int place = *unit == '\0' ? 0 : place_among(unit, "s ms us min");
    if (number <= 0 || number > 1e9 || place < 0)
        quit(USAGE_STATUS, "%s takes a time above 0, such as 2, 0.5s, 100ms or 1min, not \"%s\"", option,
             text);
    return number * scales[place];
}

double read_percentile(const char* option, const char* text) {
    char* end = NULL;
    const double rank = read_decimal(text, &end);
    if (rank < 0 || rank > 100 || *end != '\0')
        quit(USAGE_STATUS, "%s takes a rank from 0 to 100, not \"%s\"", option, text);
    return rank > 0 ? rank : LEAST_RANK;
}
