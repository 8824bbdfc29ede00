/* UCX's names of transports. */
#include "layer.h"

/* clang-format off */
enum {
    SELF = 1, POSIX = 2, SYSV = 4, ATTACH = 8, TCP = 16, RC_VERBS = 32, RC_MLX5 = 64, DC = 128, UD_VERBS = 256, UD_MLX5 = 512,
    SHM = POSIX | SYSV | ATTACH, RC = RC_VERBS | RC_MLX5 | DC, UD = UD_VERBS | UD_MLX5
};
/* clang-format on */

static const struct {
    const char* names;
    unsigned bits;
} groups[] = {{" all ", ~0U},
              {" self ", SELF},
              {" sm shm mm ", SHM},
              {" posix ", POSIX},
              {" sysv ", SYSV},
              {" cma knem xpmem ", ATTACH},
              {" tcp ", TCP},
              {" ib ", RC | UD},
              {" rc ", RC_VERBS | RC_MLX5},
              {" rc_v rc_verbs ", RC_VERBS},
              {" rc_x rc_mlx5 ", RC_MLX5},
              {" dc dc_x dc_mlx5 ", DC},
              {" ud ", UD},
              {" ud_v ud_verbs ", UD_VERBS},
              {" ud_x ud_mlx5 ", UD_MLX5}};

/* Each is allowed if any of its bits is. Cross-memory attach alone carries no message. */
static const struct {
    const char* name;
    const char* ucx_name;
    unsigned bits;
} transports[] = {{"self", "self", SELF},
                  {"shm", "posix", POSIX | SYSV},
                  {"tcp", "tcp", TCP},
#ifdef HAVE_VERBS
                  {"rc", "rc_verbs", RC},
                  {"ud", "ud_verbs", UD}
#endif
};

/* Others, such as cuda_copy, are no transports to weft. */
static unsigned bits_of(const char* name, size_t length) {
    char word[32];
    (void)snprintf(word, sizeof word, " %.*s ", (int)length, name);
    for (size_t i = 0; i < LENGTH(groups); i++) {
        if (strstr(groups[i].names, word) != NULL) return groups[i].bits;
    }
    return 0;
}

/* A backslash keeps a name from being an alias, and :aux is for making connections only. */
void translate_transports(const char* list, char* text, size_t size) {
    const bool excludes = *list == '^';
    unsigned named = 0;
    for (const char* name = list + excludes; *name != '\0'; name += strspn(name, ",")) {
        name += *name == '\\';
        const size_t length = strcspn(name, ",");
        named |= bits_of(name, length);
        name += length;
    }
    size_t used = 0;
    for (size_t i = 0; i < LENGTH(transports); i++) {
        if ((transports[i].bits & (excludes ? ~named : named)) != 0)
            used += snprintf(text + used, size - used, "%s%s", used != 0 ? "," : "", transports[i].name);
    }
    if (used == 0) (void)snprintf(text, size, "^all");
}

const char* ucx_transport(const char* name) {
    for (size_t i = 0; i < LENGTH(transports); i++) {
        if (strcmp(transports[i].name, name) == 0) return transports[i].ucx_name;
    }
    return name;
}
