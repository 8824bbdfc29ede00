/* Vectors and generic datatypes. */
#include "request.h"

_Static_assert(sizeof(ucp_dt_iov_t) == sizeof(weft_iov_t) &&
                   offsetof(ucp_dt_iov_t, length) == offsetof(weft_iov_t, length),
               "a vector is passed on as it is");

ucs_status_t ucp_dt_create_generic(const ucp_generic_dt_ops_t* ops, void* context,
                                   ucp_datatype_t* datatype_p) {
    Generic* generic = malloc(sizeof *generic);
    if (generic == NULL) return UCS_ERR_NO_MEMORY;
    *generic = (Generic){*ops, context};
    *datatype_p = (uintptr_t)generic | UCP_DATATYPE_GENERIC;
    return UCS_OK;
}

static Generic* generic_of(ucp_datatype_t datatype) {
    return (Generic*)(uintptr_t)(datatype - UCP_DATATYPE_GENERIC);
}

void ucp_dt_destroy(ucp_datatype_t datatype) {
    if ((datatype & UCP_DATATYPE_CLASS_MASK) == UCP_DATATYPE_GENERIC) free(generic_of(datatype));
}

static ucs_status_t pack(const Request* request, size_t length) {
    for (size_t done = 0, piece = 0; done < length; done += piece) {
        piece =
            request->generic->ops.pack(request->state, done, (char*)request->packed + done, length - done);
        if (piece == 0 || piece > length - done)
            return refuse(UCS_ERR_INVALID_PARAM,
                          "a datatype's pack gives another number of bytes than its packed_size");
    }
    return UCS_OK;
}

/* A generic buffer is packed and unpacked whole. MPICH would walk its type from the start for each piece, and
 * cannot unpack one that ends within an element. */
ucs_status_t read_datatype(Operation* operation, bool receives) {
    static const weft_datatype_t vector = {sizeof vector, WEFT_DATATYPE_IOV, NULL, NULL};
    const ucp_datatype_t datatype = operation->given->datatype;
    if ((datatype & UCP_DATATYPE_CLASS_MASK) == UCP_DATATYPE_IOV) {
        operation->params.datatype = &vector;
        return UCS_OK;
    }
    if ((datatype & UCP_DATATYPE_CLASS_MASK) != UCP_DATATYPE_GENERIC) return lacks("that class of datatype");

    Request* request = operation->request;
    const Generic* generic = request->generic = generic_of(datatype);
    request->state = receives
                         ? generic->ops.start_unpack(generic->context, operation->buffer, operation->count)
                         : generic->ops.start_pack(generic->context, operation->buffer, operation->count);
    operation->count = generic->ops.packed_size(request->state);
    request->is_polled = false;
    operation->params.callback = on_completed;
    request->unpacks = receives;
    request->info.length = operation->count;
    operation->buffer = request->packed = malloc(operation->count + 1);
    const ucs_status_t status = request->packed == NULL ? UCS_ERR_NO_MEMORY
                                : receives              ? UCS_OK
                                                        : pack(request, operation->count);
    return status == UCS_OK ? status : finish_generic(request, status);
}

/* The program may destroy the datatype in its finish. */
ucs_status_t finish_generic(Request* request, ucs_status_t status) {
    const ucp_generic_dt_ops_t* ops = &request->generic->ops;
    if (request->unpacks && request->info.length != 0 &&
        (status == UCS_OK || status == UCS_ERR_MESSAGE_TRUNCATED)) {
        const ucs_status_t unpacked = ops->unpack(request->state, 0, request->packed, request->info.length);
        if (status == UCS_OK) status = unpacked;
    }
    free(request->packed);
    request->generic = NULL;
    ops->finish(request->state);
    return status;
}
