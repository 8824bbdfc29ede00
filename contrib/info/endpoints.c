/* -e: the lanes and protocols that weft would choose. Nothing connects. */
#include <stdio.h>

#include "info.h"

/* That a worker is out of reach is an answer too. */
static void show_endpoint(json_t* list, const char* title, weft_worker_t* from, weft_worker_t* to) {
    const void* address = NULL;
    size_t length = 0;
    weft_endpoint_t* endpoint = NULL;
    const weft_endpoint_params_t params = {.size = sizeof params, .name = title};
    char text[4096];
    require(weft_worker_address(to, &address, &length));
    const weft_status_t status = weft_endpoint_create(from, address, length, &params, &endpoint);
    const bool is_reachable = status != WEFT_ERR_UNREACHABLE;
    if (is_reachable) {
        require(status);
        require(weft_endpoint_describe(endpoint, text, sizeof text, NULL));
    }
    if (list != NULL) {
        json_add(list, json_pack("{ss sb ss}", "to", title, "reachable", is_reachable, "description",
                                 is_reachable ? text : weft_last_error()));
    } else if (is_reachable) {
        printf("endpoint to %s\n%s\n", title, text);
    } else {
        printf("%s\n\n", weft_last_error());
    }
}

void show_endpoints(const Info* info) {
    weft_worker_t* one = NULL;
    weft_worker_t* other = NULL;
    json_t* list = info->report != NULL ? need(json_array()) : NULL;
    require(weft_worker_create(info->context, NULL, &one));
    require(weft_worker_create(info->context, NULL, &other));
    show_endpoint(list, "the worker itself", one, one);
    show_endpoint(list, "another worker of this host", one, other);
    weft_worker_destroy(one);
    weft_worker_destroy(other);
    if (list != NULL) json_put(info->report, "endpoints", list);
}
