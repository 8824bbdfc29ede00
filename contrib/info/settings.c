/* -c and -f: the settings, as a site file. */
#include <stdio.h>
#include <string.h>

#include "info.h"

const char* setting_value(const Info* info, const char* name) {
    weft_setting_info_t setting = {.size = sizeof setting};
    for (size_t i = 0; weft_context_query_setting(info->context, i, &setting) == WEFT_OK; i++) {
        if (strcmp(setting.name, name) == 0) return setting.value;
    }
    return "";
}

static void print_as_comment(const char* text) {
    enum { WIDTH = 76 };
    while (*text != '\0') {
        size_t length = strcspn(text, " ");
        while (text[length] != '\0' && length + 1 + strcspn(text + length + 1, " ") <= WIDTH) {
            length += 1 + strcspn(text + length + 1, " ");
        }
        printf("# %.*s\n", (int)length, text);
        text += length + (text[length] == ' ');
    }
}

static void print_setting(const weft_setting_info_t* setting) {
    /* In a file, a # may start a comment. */
    const char* quote = strchr(setting->value, '#') == NULL ? "" : strchr(setting->value, '"') ? "'" : "\"";
    print_as_comment(setting->help);
    printf("# Values: %s\n# Default: %s\n%s=%s%s%s\n\n", setting->syntax, setting->default_value,
           setting->name, quote, setting->value, quote);
}

void show_settings(const Info* info, bool with_heading) {
    weft_setting_info_t setting = {.size = sizeof setting};
    json_t* list = info->report != NULL ? need(json_array()) : NULL;
    if (list == NULL && with_heading)
        printf("#\n# The settings of weft %s; see weft-settings(5)\n#\n\n", weft_version());
    for (size_t i = 0; weft_context_query_setting(info->context, i, &setting) == WEFT_OK; i++) {
        if (list == NULL) {
            print_setting(&setting);
        } else {
            json_add(list,
                     json_pack("{ss ss ss ss ss}", "name", setting.name, "value", setting.value, "default",
                               setting.default_value, "syntax", setting.syntax, "help", setting.help));
        }
    }
    if (list != NULL) json_put(info->report, "settings", list);
}
