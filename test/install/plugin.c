/* Stands for an MPI library that embeds weft's archive in its own shared object. */
#include <stddef.h>

#include <weft/weft.h>

int plugin_works(void) {
    weft_context_t* context = NULL;
    const weft_status_t status = weft_context_create(NULL, &context);
    weft_context_destroy(context);
    return status == WEFT_OK;
}
