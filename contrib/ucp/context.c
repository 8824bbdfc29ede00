/* The library and its contexts. */
#include "request.h"

void ucp_get_version(unsigned* major_version, unsigned* minor_version, unsigned* release_number) {
    *major_version = UCP_API_MAJOR;
    *minor_version = UCP_API_MINOR;
    *release_number = 0;
}

#define TEXT(number) #number
#define VERSION(major, minor) TEXT(major) "." TEXT(minor) ".0"

const char* ucp_get_version_string(void) { return VERSION(UCP_API_MAJOR, UCP_API_MINOR); }

ucs_status_t ucp_lib_query(ucp_lib_attr_t* attr) {
    if (attr->field_mask & UCP_LIB_ATTR_FIELD_MAX_THREAD_LEVEL)
        attr->max_thread_level = UCS_THREAD_MODE_MULTI;
    return only_known(attr->field_mask, UCP_LIB_ATTR_FIELD_MAX_THREAD_LEVEL, "ucp_lib_attr_t's fields");
}

ucs_status_t ucp_init_version(unsigned api_major_version, unsigned api_minor_version,
                              const ucp_params_t* params, const ucp_config_t* config,
                              ucp_context_h* context_p) {
    enum { FIELD_NODE_LOCAL_ID = 1 << 9 }; /* a hint of later releases */
    if (api_major_version != UCP_API_MAJOR) return lacks("that major version of UCP");
    if ((params->field_mask & UCP_PARAM_FIELD_FEATURES) == 0)
        return refuse(UCS_ERR_INVALID_PARAM, "ucp_init needs features");
    ucs_status_t status =
        only_known(params->field_mask, 2 * FIELD_NODE_LOCAL_ID - 1, "ucp_params_t's fields");
    if (status == UCS_OK)
        status = only_known(params->features, 2 * UCP_FEATURE_AM - 1, "ucp_params_t's features");
    if (status != UCS_OK) return status;

    Context* context = malloc(sizeof *context);
    if (context == NULL) return UCS_ERR_NO_MEMORY;
    *context = (Context){
        .features = params->features,
        .minor_version = api_minor_version,
        .expected_endpoints = GIVEN(params, UCP_PARAM_FIELD_ESTIMATED_NUM_EPS, estimated_num_eps, 0),
        .request_size = request_size(),
        .program_size = GIVEN(params, UCP_PARAM_FIELD_REQUEST_SIZE, request_size, 0),
        .init_request = GIVEN(params, UCP_PARAM_FIELD_REQUEST_INIT, request_init, NULL),
        .clean_request = GIVEN(params, UCP_PARAM_FIELD_REQUEST_CLEANUP, request_cleanup, NULL)};
    set_name(context->name, GIVEN(params, UCP_PARAM_FIELD_NAME, name, NULL), context);
    status = create_context(config, context);
    if (status == UCS_OK) *context_p = context;
    if (status != UCS_OK) free(context);
    return status;
}

void ucp_cleanup(ucp_context_h context_p) {
    weft_context_destroy(context_p->context);
    free(context_p);
}

ucs_status_t ucp_context_query(ucp_context_h context_p, ucp_context_attr_t* attr) {
    weft_memory_info_t memory = {.size = sizeof memory};
    weft_context_query_memory(context_p->context, NULL, &memory);
    if (attr->field_mask & UCP_ATTR_FIELD_REQUEST_SIZE) attr->request_size = context_p->request_size;
    if (attr->field_mask & UCP_ATTR_FIELD_THREAD_MODE) attr->thread_mode = UCS_THREAD_MODE_MULTI;
    if (attr->field_mask & UCP_ATTR_FIELD_MEMORY_TYPES) attr->memory_types = memory.detected_types;
    if (attr->field_mask & UCP_ATTR_FIELD_NAME) memcpy(attr->name, context_p->name, sizeof attr->name);
    return only_known(attr->field_mask, 2 * UCP_ATTR_FIELD_NAME - 1, "ucp_context_attr_t's fields");
}

/* Open MPI parses the lines of the resources. */
void ucp_context_print_info(ucp_context_h context, FILE* stream) {
    weft_device_info_t device = {.size = sizeof device};
    (void)fprintf(stream, "# UCP context %s on weft %s\n", context->name, weft_version());
    for (size_t i = 0; weft_context_query_device(context->context, i, &device) == WEFT_OK; i++) {
        (void)fprintf(stream, "# resource %zu : md %zu dev %zu flags -- %s/%s\n", i, device.domain, i,
                      ucx_transport(device.transport), device.name);
    }
}
