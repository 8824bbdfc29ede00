/* Whether two ranks of this host may copy from and to each other's memory. Two children try it, since the
 * kernel's rules for siblings are stricter than those for a parent. */
#define _GNU_SOURCE

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "info.h"

/* At the same address in both children. */
static char word[8];

/* Creating a worker is what lets siblings in. Whatever keeps it from working, the other checks report. */
__attribute__((noreturn)) static void be_target(int ready) {
    const char* const settings[] = {"WEFT_TLS=shm", "WEFT_LOG_LEVEL=error", NULL};
    const weft_context_params_t params = {.size = sizeof params, .settings = settings};
    weft_context_t* context = NULL;
    weft_worker_t* worker = NULL;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (weft_context_create(&params, &context) == WEFT_OK) weft_worker_create(context, NULL, &worker);
    close(ready);
    for (;;) pause();
}

__attribute__((noreturn)) static void be_origin(pid_t target) {
    const struct iovec bytes = {word, sizeof word};
    const bool works = process_vm_readv(target, &bytes, 1, &bytes, 1, 0) >= 0 &&
                       process_vm_writev(target, &bytes, 1, &bytes, 1, 0) >= 0;
    _exit(works ? 0 : errno);
}

/* Returns 0, or the error of the copy, or minus that of the attempt. */
static int try_between_siblings(void) {
    int ready[2];
    int status = 0;
    if (pipe(ready) != 0) return -errno;
    const pid_t target = fork();
    if (target == 0) be_target(ready[1]);
    close(ready[1]);
    const pid_t origin = target > 0 && read(ready[0], word, 1) == 0 ? fork() : -1;
    if (origin == 0) be_origin(target);
    /* A filter of system calls may kill the caller. */
    const int result = origin < 0 || waitpid(origin, &status, 0) < 0 ? -errno
                       : WIFEXITED(status)                           ? WEXITSTATUS(status)
                                                                     : EPERM;
    close(ready[0]);
    if (target > 0 && kill(target, SIGKILL) == 0) waitpid(target, NULL, 0);
    return result;
}

static int yama_scope(void) {
    FILE* file = fopen("/proc/sys/kernel/yama/ptrace_scope", "re");
    if (file == NULL) return 0;
    const int digit = fgetc(file);
    (void)fclose(file);
    return digit - '0';
}

static const char* remedy_for(const Info* info, int error) {
    const char* ptracer = setting_value(info, "WEFT_SHM_PTRACER");
    const bool lets_siblings_in = strchr("yYtT1", ptracer[0]) != NULL || strcasecmp(ptracer, "on") == 0;
    if (error == ENOSYS)
        return "use a kernel with CONFIG_CROSS_MEMORY_ATTACH, and a sandbox that passes the calls on";
    if (yama_scope() > 1) return "set the sysctl kernel.yama.ptrace_scope to 1 or 0";
    if (yama_scope() == 1 && !lets_siblings_in)
        return "set WEFT_SHM_PTRACER=y, or the sysctl kernel.yama.ptrace_scope to 0";
    return "allow process_vm_readv and process_vm_writev in the container, as --cap-add SYS_PTRACE does";
}

void check_cross_memory_attach(Checks* checks) {
    const int error = try_between_siblings();
    checks->name = "cross-memory attach";
    if (error == 0) {
        conclude(checks, FINE, NULL, "ranks can copy large messages in one step");
    } else if (error < 0) {
        conclude(checks, FAILED, "raise ulimit -u and ulimit -n", "cannot start two processes to try it: %s",
                 strerror(-error));
    } else {
        conclude(checks, LIMITED, remedy_for(checks->info, error), "%s, so large messages take two copies",
                 strerror(error));
    }
}
