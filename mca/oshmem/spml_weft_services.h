/* What spml/weft offers atomic/weft and sshmem/weft. Components cannot link with each other, so this goes
 * through the spml's table of functions. */
#ifndef MCA_SPML_WEFT_SERVICES_H
#define MCA_SPML_WEFT_SERVICES_H

#include "oshmem_config.h"

#include <string.h>
#include <weft/weft.h>

#include "oshmem/mca/spml/base/base.h"

#define MCA_OSHMEM_WEFT_NAME      \
    .mca_component_name = "weft", \
    MCA_BASE_MAKE_VERSION(component, WEFT_VERSION_MAJOR, WEFT_VERSION_MINOR, WEFT_VERSION_PATCH)

/* An error in any of these ends the job. `target` is a symmetric address. */
typedef struct {
    int (*update)(const weft_atomic_t* atomic, void* target, int pe);
    int (*fetch)(const weft_atomic_t* atomic, void* target, int pe, void* result);
    void* (*allocate_heap)(size_t size); /* it lasts until the spml's end */
} mca_spml_weft_services_t;

/* NULL unless spml/weft was selected. */
static inline const mca_spml_weft_services_t* mca_spml_weft_services(void) {
    const char* selected = mca_spml_base_selected_component.spmlm_version.mca_component_name;
    return strcmp(selected, "weft") == 0 ? mca_spml.self : NULL;
}

#endif
