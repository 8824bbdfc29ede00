/* An Open MPI 4 that was built for CUDA packs and copies GPU buffers only once a component has started that
 * support. Open MPI 5 starts its own. */
#include "pml_weft.h"

#if OPAL_CUDA_SUPPORT && OMPI_MAJOR_VERSION < 5

#include <dlfcn.h>

#include "common_weft_gpu.h"
#include "opal/mca/installdirs/installdirs.h"

static void (*stop)(void);

/* The support is a library of its own, or else a part of libopen-pal, which a handle of NULL finds. */
void mca_pml_weft_start_cuda(void) {
    char path[PATH_MAX];
    if (mca_common_weft_gpu_detector(mca_common_weft_context()) == NULL) return;
    (void)snprintf(path, sizeof path, "%s/libmca_common_cuda.so", opal_install_dirs.libdir);
    void* library = dlopen(path, RTLD_NOW | RTLD_GLOBAL);
    int (*start)(void) = (int (*)(void))dlsym(library, "mca_common_cuda_stage_one_init");
    if (start == NULL) return;
    start();
    stop = (void (*)(void))dlsym(library, "mca_common_cuda_fini");
}

void mca_pml_weft_stop_cuda(void) {
    if (stop != NULL) stop();
    stop = NULL;
}

#else

void mca_pml_weft_start_cuda(void) {}
void mca_pml_weft_stop_cuda(void) {}

#endif
