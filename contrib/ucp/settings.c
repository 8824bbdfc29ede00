/* The settings that weft shares with UCX. UCX's others only tune UCX. */
#include <strings.h>

#include "layer.h"

enum { VALUE_SIZE = 1024 };

/* Leaves the text empty for weft's default. */
typedef void (*Translation)(const char* value, char* text, size_t size);

static void as_it_is(const char* value, char* text, size_t size) {
    if (strcasecmp(value, "auto") != 0) (void)snprintf(text, size, "%s", value);
}

static void log_level(const char* value, char* text, size_t size) {
    static const char* const levels[][2] = {{"fatal", "error"}, {"error", "error"}, {"warn", "warn"},
                                            {"diag", "warn"},   {"info", "info"},   {"debug", "debug"}};
    size_t i = 0;
    while (i < LENGTH(levels) && strcasecmp(value, levels[i][0]) != 0) i++;
    as_it_is(i < LENGTH(levels) ? levels[i][1] : "trace", text, size);
}

static void log_file(const char* value, char* text, size_t size) {
    if (strcmp(value, "stdout") != 0 && strcmp(value, "stderr") != 0) as_it_is(value, text, size);
}

/* Any other value picks what to print. */
static void yes_unless_no(const char* value, char* text, size_t size) {
    static const char* const refusals[] = {"n", "no", "off", "0"};
    size_t i = 0;
    while (i < LENGTH(refusals) && strcasecmp(value, refusals[i]) != 0) i++;
    as_it_is(i < LENGTH(refusals) ? "n" : "y", text, size);
}

static void rails(const char* value, char* text, size_t size) {
    enum { MOST = 4 };
    if (strtol(value, NULL, 10) < MOST && strcmp(value, "inf") != 0)
        as_it_is(strcmp(value, "0") == 0 ? "1" : value, text, size);
}

static void memory_type(const char* value, char* text, size_t size) {
    as_it_is(strcasecmp(value, "cuda-managed") == 0 ? "cuda" : value, text, size);
}

/* UCX has a size for each kind of memory, as in host:512k,cuda:4m, or a threshold for each distance. */
static void first_size(const char* value, char* text, size_t size) {
    const size_t key = strcspn(value, ":");
    if (value[key] == ':') value += key + 1;
    (void)snprintf(text, size, "%.*s", (int)strcspn(value, ","), value);
}

static const struct {
    const char* name;
    Translation translate;
} shared[] = {{"TLS", translate_transports},  {"NET_DEVICES", as_it_is},
              {"RNDV_THRESH", first_size},    {"RNDV_SCHEME", as_it_is},
              {"RNDV_FRAG_SIZE", first_size}, {"RNDV_FRAG_MEM_TYPE", memory_type},
              {"MAX_RNDV_RAILS", rails},      {"MULTI_LANE_MAX_RATIO", as_it_is},
              {"TCP_PORT_RANGE", as_it_is},   {"IB_GID_INDEX", as_it_is},
              {"IB_PKEY", as_it_is},          {"IB_SL", as_it_is},
              {"IB_TRAFFIC_CLASS", as_it_is}, {"RCACHE_MAX_SIZE", as_it_is},
              {"PROTO_INFO", yes_unless_no},  {"LOG_LEVEL", log_level},
              {"LOG_FILE", log_file}};

struct ucp_config {
    char values[LENGTH(shared)][VALUE_SIZE]; /* as UCX has them; empty if not given */
};

ucs_status_t ucp_config_modify(ucp_config_t* config, const char* name, const char* value) {
    for (size_t i = 0; i < LENGTH(shared); i++) {
        if (strcmp(name, shared[i].name) == 0 &&
            snprintf(config->values[i], VALUE_SIZE, "%s", value) >= VALUE_SIZE)
            return refuse(UCS_ERR_INVALID_PARAM, "UCX_%s has more than %d characters", name, VALUE_SIZE - 1);
    }
    return UCS_OK;
}

static const char* variable(const char* first, const char* second, const char* name) {
    char whole[256];
    (void)snprintf(whole, sizeof whole, "%s%s%s_%s", first, *first != '\0' ? "_" : "", second, name);
    return getenv(whole);
}

/* Releases of UCX differ in where the prefix stands. */
ucs_status_t ucp_config_read(const char* env_prefix, const char* filename, ucp_config_t** config_p) {
    if (filename != NULL) return lacks("ucp_config_read's file");
    ucp_config_t* config = calloc(1, sizeof *config);
    ucs_status_t status = config != NULL ? UCS_OK : UCS_ERR_NO_MEMORY;
    for (size_t i = 0; i < LENGTH(shared) && status == UCS_OK; i++) {
        const char* name = shared[i].name;
        const char* value = env_prefix != NULL ? variable(env_prefix, "UCX", name) : NULL;
        if (value == NULL && env_prefix != NULL) value = variable("UCX", env_prefix, name);
        if (value == NULL) value = variable("", "UCX", name);
        if (value != NULL) status = ucp_config_modify(config, name, value);
    }
    if (status == UCS_OK) *config_p = config;
    if (status != UCS_OK) free(config);
    return status;
}

void ucp_config_release(ucp_config_t* config) { free(config); }

void ucp_config_print(const ucp_config_t* config, FILE* stream, const char* title,
                      ucs_config_print_flags_t print_flags) {
    if (print_flags & UCS_CONFIG_PRINT_HEADER) (void)fprintf(stream, "# %s\n", title);
    for (size_t i = 0; i < LENGTH(shared) && (print_flags & UCS_CONFIG_PRINT_CONFIG); i++) {
        if (*config->values[i] != '\0')
            (void)fprintf(stream, "UCX_%s=%s\n", shared[i].name, config->values[i]);
    }
}

static ucs_status_t create_with(const ucp_config_t* config, Context* context) {
    char lines[LENGTH(shared)][VALUE_SIZE + 64];
    const char* settings[LENGTH(shared) + 1] = {NULL};
    size_t count = 0;
    for (size_t i = 0; i < LENGTH(shared); i++) {
        if (*config->values[i] == '\0' || variable("", "WEFT", shared[i].name) != NULL) continue;
        const size_t start = snprintf(lines[i], sizeof lines[i], "WEFT_%s=", shared[i].name);
        shared[i].translate(config->values[i], lines[i] + start, sizeof lines[i] - start);
        if (lines[i][start] != '\0') settings[count++] = lines[i];
    }
    const weft_context_params_t params = {sizeof params, settings, context->expected_endpoints};
    const weft_status_t status = weft_context_create(&params, &context->context);
    if (status != WEFT_ERR_SETTING || count == 0) return translate(status);
    return refuse(UCS_ERR_INVALID_PARAM,
                  "%s. If it stems from the UCX_ setting of that name, set the WEFT_ one", weft_last_error());
}

ucs_status_t create_context(const ucp_config_t* config, Context* context) {
    if (config != NULL) return create_with(config, context);
    ucp_config_t* own = NULL;
    ucs_status_t status = ucp_config_read(NULL, NULL, &own);
    if (status == UCS_OK && own != NULL) status = create_with(own, context);
    ucp_config_release(own);
    return status;
}
