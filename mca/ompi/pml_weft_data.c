/* Derived datatypes. weft asks for the bytes in order, so the convertor never has to seek. */
#include "pml_weft_data.h"

static weft_status_t pack(void* convertor, size_t offset, void* destination, size_t* length) {
    (void)offset;
    struct iovec piece = {destination, *length};
    uint32_t pieces = 1;
    return opal_convertor_pack(convertor, &piece, &pieces, length) < 0 ? WEFT_ERR_DATATYPE : WEFT_OK;
}

static weft_status_t unpack(void* convertor, size_t offset, const void* source, size_t length) {
    (void)offset;
    struct iovec piece = {(void*)source, length};
    uint32_t pieces = 1;
    return opal_convertor_unpack(convertor, &piece, &pieces, &length) < 0 ? WEFT_ERR_DATATYPE : WEFT_OK;
}

static const weft_datatype_t converted = {sizeof converted, WEFT_DATATYPE_GENERIC, pack, unpack};

mca_pml_weft_data_t mca_pml_weft_converted_data(const void* buffer, size_t count, ompi_datatype_t* type,
                                                mca_pml_weft_direction_t direction,
                                                opal_convertor_t* convertor) {
    OBJ_RETAIN(type); /* the program may free it while the operation is under way */
    OBJ_CONSTRUCT(convertor, opal_convertor_t);
    if (direction == MCA_PML_WEFT_PACK) {
        opal_convertor_copy_and_prepare_for_send(ompi_mpi_local_convertor, &type->super, count, buffer, 0,
                                                 convertor);
    } else {
        opal_convertor_copy_and_prepare_for_recv(ompi_mpi_local_convertor, &type->super, count, buffer, 0,
                                                 convertor);
    }
    return (mca_pml_weft_data_t){convertor, count * type->super.size, &converted};
}

void mca_pml_weft_close_convertor(opal_convertor_t* convertor, ompi_datatype_t* type) {
    OBJ_DESTRUCT(convertor);
    OBJ_RELEASE(type);
}
