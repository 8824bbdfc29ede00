/* Two ranks find each other through their launcher, and need no MPI for it: MPICH's and Slurm's speak the
 * PMI-1 wire protocol on a descriptor, and Open MPI's PMIx. */
#define _GNU_SOURCE

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#ifdef HAVE_PMIX
#include <pmix.h>
#endif

#include "command.h"

#define KEY "weft_perftest"

static int own_rank;

static int from_environment(const char* name) {
    const char* text = getenv(name);
    return text != NULL ? (int)read_number(name, text, INT32_MAX) : -1;
}

/* One line each way. Returns the value of the answer's field, which lasts until the next call. */
__attribute__((format(printf, 2, 3))) static const char* ask_pmi(const char* field, const char* format, ...) {
    static char line[2048];
    const int descriptor = from_environment("PMI_FD");
    va_list arguments;
    va_start(arguments, format);
    const int length = vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    const char* trouble = socket_send(descriptor, line, (size_t)length);
    size_t filled = 0;
    while (trouble == NULL && filled + 1 < sizeof line && (filled == 0 || line[filled - 1] != '\n'))
        trouble = socket_receive(descriptor, &line[filled++], 1, NULL, NULL);
    if (trouble != NULL) quit(FAILURE_STATUS, "lost the launcher: %s", trouble);
    line[filled - 1] = '\0';
    char* value = strstr(line, field);
    if (value == NULL)
        quit(FAILURE_STATUS, "the launcher has answered \"%s\"; start a server and a client by hand", line);
    value += strlen(field);
    value[strcspn(value, " ")] = '\0';
    return value;
}

static void share_by_pmi(char* card) {
    char space[256];
    ask_pmi("rc=0", "cmd=init pmi_version=1 pmi_subversion=1\n");
    (void)snprintf(space, sizeof space, "%s", ask_pmi("kvsname=", "cmd=get_my_kvsname\n"));
    if (own_rank == 0) ask_pmi("rc=0", "cmd=put kvsname=%s key=" KEY " value=%s\n", space, card);
    ask_pmi("barrier_out", "cmd=barrier_in\n");
    if (own_rank == 1)
        (void)snprintf(card, CARD_SIZE, "%s", ask_pmi("value=", "cmd=get kvsname=%s key=" KEY "\n", space));
    ask_pmi("finalize_ack", "cmd=finalize\n");
}

#ifdef HAVE_PMIX
static pmix_proc_t self;

static void check_pmix(pmix_status_t status) {
    if (status != PMIX_SUCCESS)
        quit(FAILURE_STATUS, "the launcher's PMIx gives %s; start a server and a client by hand",
             PMIx_Error_string(status));
}

static pmix_value_t* get_from_pmix(pmix_rank_t rank, const char* key) {
    pmix_proc_t owner = self;
    pmix_value_t* value = NULL;
    owner.rank = rank;
    check_pmix(PMIx_Get(&owner, key, NULL, 0, &value));
    return value;
}

static int count_by_pmix(void) {
    check_pmix(PMIx_Init(&self, NULL, 0));
    pmix_value_t* value = get_from_pmix(PMIX_RANK_WILDCARD, PMIX_JOB_SIZE);
    const int count = (int)value->data.uint32;
    free(value);
    if (count != 2) check_pmix(PMIx_Finalize(NULL, 0));
    return count;
}

static void share_by_pmix(char* card) {
    pmix_value_t text = {.type = PMIX_STRING, .data.string = card};
    if (own_rank == 0) check_pmix(PMIx_Put(PMIX_GLOBAL, KEY, &text));
    check_pmix(PMIx_Commit());
    check_pmix(PMIx_Fence(NULL, 0, NULL, 0));
    if (own_rank == 1) {
        pmix_value_t* value = get_from_pmix(0, KEY);
        (void)snprintf(card, CARD_SIZE, "%s", value->data.string);
        free(value->data.string);
        free(value);
    }
    check_pmix(PMIx_Fence(NULL, 0, NULL, 0));
    check_pmix(PMIx_Finalize(NULL, 0));
}
#else
static int count_by_pmix(void) {
    if (from_environment("OMPI_COMM_WORLD_SIZE") == 1) return 1;
    quit(FAILURE_STATUS,
         "this launcher needs PMIx; build weft with libpmix-dev, or start a server and a client by hand");
}

static void share_by_pmix(char* card) { (void)card; }
#endif

static bool speaks_pmi(void) { return getenv("PMI_FD") != NULL; }

int launcher_rank(void) {
    own_rank = from_environment(speaks_pmi() ? "PMI_RANK" : "PMIX_RANK");
    if (own_rank < 0) return -1;
    const int ranks = speaks_pmi() ? from_environment("PMI_SIZE") : count_by_pmix();
    if (ranks > 2) quit(USAGE_STATUS, "a test takes 2 ranks, not %d", ranks);
    return ranks == 2 ? own_rank : -1;
}

void launcher_share(char card[CARD_SIZE]) { (speaks_pmi() ? share_by_pmi : share_by_pmix)(card); }
