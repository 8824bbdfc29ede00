/* An MPI buffer as weft sees it: plain bytes if its layout allows, else a generic datatype on a convertor. */
#ifndef PML_WEFT_DATA_H
#define PML_WEFT_DATA_H

#include "pml_weft.h"

#include "opal/datatype/opal_convertor.h"

typedef struct {
    void* buffer;
    size_t length;
    const weft_datatype_t* datatype; /* NULL for plain bytes; otherwise `buffer` is the convertor */
} mca_pml_weft_data_t;

typedef enum { MCA_PML_WEFT_PACK, MCA_PML_WEFT_UNPACK } mca_pml_weft_direction_t;

static inline mca_pml_weft_data_t mca_pml_weft_plain_data(const void* buffer, size_t count,
                                                          const ompi_datatype_t* type) {
    /* As integers, since MPI_BOTTOM is a null pointer. */
    return (mca_pml_weft_data_t){(void*)((uintptr_t)buffer + type->super.true_lb), count * type->super.size,
                                 NULL};
}

mca_pml_weft_data_t mca_pml_weft_converted_data(const void* buffer, size_t count, ompi_datatype_t* type,
                                                mca_pml_weft_direction_t direction,
                                                opal_convertor_t* convertor);
void mca_pml_weft_close_convertor(opal_convertor_t* convertor, ompi_datatype_t* type);

/* `convertor` is raw memory, used only if needed. */
static inline mca_pml_weft_data_t mca_pml_weft_open_data(const void* buffer, size_t count,
                                                         ompi_datatype_t* type,
                                                         mca_pml_weft_direction_t direction,
                                                         opal_convertor_t* convertor) {
    if (OPAL_LIKELY(mca_common_weft_is_plain(count, type)))
        return mca_pml_weft_plain_data(buffer, count, type);
    return mca_pml_weft_converted_data(buffer, count, type, direction, convertor);
}

static inline void mca_pml_weft_close_data(const mca_pml_weft_data_t* data, ompi_datatype_t* type) {
    if (OPAL_UNLIKELY(data->datatype != NULL)) mca_pml_weft_close_convertor(data->buffer, type);
}

#endif
