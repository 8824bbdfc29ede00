/* Batch files. A line is a name and the options of a test, in words as a shell has them, without expansions.
 */
#define _GNU_SOURCE

#include <ctype.h>
#include <errno.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "command.h"

static const char blanks[] = " \t";

/* Leaves the line's text alone, without its end and a byte-order mark. */
static char* bare_line(char* line, size_t length) {
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    if (length > 0 && line[length - 1] == '\n') length--;
    if (length > 0 && line[length - 1] == '\r') length--;
    line[length] = '\0';
    for (size_t i = 0; i < length; i++) {
        if (line[i] == '\r') quit(USAGE_STATUS, "a line ends with CR alone; save the file with LF or CRLF");
        if (iscntrl((unsigned char)line[i]) && line[i] != '\t')
            quit(USAGE_STATUS, "there is a control character; save the file as UTF-8 text");
    }
    return strncmp(line, byte_order_mark, 3) == 0 ? line + 3 : line;
}

/* Splits the text in place. */
static int split(char* text, char** words) {
    int count = 0;
    while (*(text += strspn(text, blanks)) != '\0' && *text != '#') {
        char* end = words[count++] = text;
        char quote = '\0';
        for (; *text != '\0' && (quote != '\0' || strchr(blanks, *text) == NULL); text++) {
            if (*text == quote || (quote == '\0' && (*text == '"' || *text == '\''))) {
                quote ^= *text;
            } else {
                *end++ = *text;
            }
        }
        if (quote != '\0') quit(USAGE_STATUS, "a quote is not closed");
        if (*text != '\0') text++;
        *end = '\0';
    }
    return count;
}

static void check_name(const char* name) {
    if (name[0] == '-' || name[0] == '\0')
        quit(USAGE_STATUS, "a line starts with a name, as in: small -t tag_lat -s 8");
    json_t* text = json_string(name);
    if (text == NULL) quit(USAGE_STATUS, "the name is not UTF-8; save the file as UTF-8 text");
    json_decref(text);
}

static void apply_line(Series* result, Entry entry, const char* line, size_t depth) {
    char** words = need(calloc(strlen(line) + 2, sizeof *words));
    char* text = need(strdup(line));
    const int count = split(text, words);
    if (count > 0) {
        char* origin = NULL;
        check_name(words[0]);
        entry.names[depth] = words[0];
        read_line_options(&entry, count, words);
        if (asprintf(&origin, "%s%s%s", depth > 0 ? entry.origin : "", depth > 0 ? " with " : "",
                     current_origin) < 0)
            need(NULL);
        entry.origin = origin;
        series_add(result, entry);
    } else {
        free(text);
    }
    free((void*)words);
}

Series apply_batch(Series series, const char* path, size_t depth) {
    FILE* file = fopen(path, "re");
    if (file == NULL) quit(USAGE_STATUS, "cannot read %s: %s", path, strerror(errno));
    Series by_line = {0};
    char* line = NULL;
    size_t capacity = 0;
    ssize_t length = 0;
    for (int number = 1; (length = getline(&line, &capacity, file)) >= 0; number++) {
        char origin[FILENAME_MAX + 16];
        (void)snprintf(origin, sizeof origin, "%s:%d", path, number);
        current_origin = origin;
        const char* text = bare_line(line, (size_t)length);
        for (size_t i = 0; i < series.count; i++) apply_line(&by_line, series.entries[i], text, depth);
        current_origin = NULL;
    }
    if (ferror(file)) quit(USAGE_STATUS, "cannot read %s: %s", path, strerror(errno));
    if (by_line.count == 0)
        quit(USAGE_STATUS, "%s has no test; a line is such as: small -t tag_lat -s 8", path);
    free(line);
    (void)fclose(file);

    /* The later file changes faster. */
    Series result = {0};
    for (size_t first = 0; first < series.count; first++) {
        for (size_t i = first; i < by_line.count; i += series.count) series_add(&result, by_line.entries[i]);
    }
    free(by_line.entries);
    free(series.entries);
    return result;
}
