/* MPI_Allreduce of predefined types and ops, straight on tagged messages. MPICH's own copies the operands
 * first, allocates and makes requests in each call, and halves even 16 bytes.
 *
 * Short data is swapped whole with a partner at each power of two. Long data is halved on the way out, and
 * put together on the way back. The ranks beyond the greatest power of two only hand theirs in. */
#include "weft_sum.h"

enum { SCRATCH_ON_STACK = 4096 };

typedef struct {
    MPIR_Comm* comm;
    MPI_Datatype type;
    MPI_Op op;
    size_t width;
    const char* mine; /* the operands, and after the first step the result so far */
    char* result;
    char* scratch;
    int vci;
    int error; /* The steps go on after one, so that no other rank is left waiting. */
} reduction_t;

/* In elements. */
typedef struct {
    size_t first;
    size_t count;
} range_t;

static void note(reduction_t* self, int error) { self->error = MPIDI_WEFT_first_error(self->error, error); }

/* Non-blocking collectives need MPICH's progress too, but rarely, and weft alone is quicker to poll. */
static void wait_for(reduction_t* self, weft_status_t status, weft_request_t* request) {
    enum { POLLS_PER_MPICH_PROGRESS = 64 };
    for (unsigned polls = 1; status == WEFT_IN_PROGRESS; polls++) {
        if (polls % POLLS_PER_MPICH_PROGRESS == 0)
            note(self, MPIDI_WEFT_poll_all(self->vci));
        else if (unlikely(MPIR_IS_THREADED))
            note(self, MPIDI_WEFT_poll(self->vci));
        else if (weft_worker_progress_or_yield(MPIDI_WEFT_worker(self->vci)) == 0)
            continue;
        status = weft_request_test(request);
    }
    note(self, MPIDI_WEFT_error(status));
}

/* Either buffer may be NULL, for no message in that direction. */
static void swap_at_once(reduction_t* self, int partner, const char* out, size_t out_count, char* in,
                         size_t in_count) {
    const uint64_t tag = MPIDI_WEFT_tag(self->comm->context_id + MPIR_CONTEXT_INTRA_COLL, MPIR_ALLREDUCE_TAG);
    weft_endpoint_t* endpoint = NULL;
    note(self, MPIDI_WEFT_endpoint(MPIDIU_comm_rank_to_av(self->comm, partner), self->vci, &endpoint));
    if (endpoint == NULL) return;

    uint64_t memory[2][MPIDI_WEFT_state.request_words];
    weft_request_t* send = NULL;
    weft_status_t sent = WEFT_OK;
    if (out != NULL) {
        const weft_op_params_t params = {.size = sizeof params, .request_memory = memory[0]};
        const uint64_t mark = self->error != MPI_SUCCESS ? MPIR_TAG_ERROR_BIT : 0;
        sent = weft_tag_send(endpoint, out, out_count * self->width, tag | mark, self->comm->rank, &params,
                             &send);
    }
    if (in != NULL) {
        const weft_op_params_t params = {.size = sizeof params, .request_memory = memory[1]};
        const weft_tag_filter_t filter = {tag, ~(uint64_t)MPIR_TAG_ERROR_BIT, partner, UINT32_MAX};
        weft_tag_info_t info = {0};
        weft_request_t* receive = NULL;
        const weft_status_t status =
            weft_tag_recv_from(endpoint, in, in_count * self->width, &filter, &info, &params, &receive);
        wait_for(self, status, receive);
        if (unlikely(self->error == MPI_SUCCESS &&
                     (info.tag != tag || info.length != in_count * self->width)))
            note(self, MPIDI_WEFT_fail(MPI_ERR_OTHER,
                                       "another rank has failed in this reduction, or gave another count"));
    }
    wait_for(self, sent, send);
}

/* Within a host, freshly written data of middling size moves faster in pieces that need no rendezvous. */
static void swap(reduction_t* self, int partner, const char* out, size_t out_count, char* in,
                 size_t in_count) {
    enum { PIECE = 16 * 1024, LONGEST_IN_PIECES = 128 * 1024 };
    const size_t longer = MPL_MAX(out_count, in_count);
    if (longer * self->width <= PIECE || longer * self->width > LONGEST_IN_PIECES ||
        !MPIDIU_rank_is_local(partner, self->comm)) {
        swap_at_once(self, partner, out, out_count, in, in_count);
        return;
    }
    const size_t piece = PIECE / self->width;
    for (size_t first = 0; first < longer; first += piece) {
        swap_at_once(self, partner, first < out_count ? out + first * self->width : NULL,
                     MPL_MIN(piece, out_count - first), first < in_count ? in + first * self->width : NULL,
                     MPL_MIN(piece, in_count - first));
    }
}

/* Gives one range away, unless that is NULL, and reduces the partner's part of the other into the result. All
 * of these ops commute, so the first step can receive into the result itself. */
static void combine(reduction_t* self, int partner, const range_t* given, range_t kept) {
    const size_t offset = kept.first * self->width;
    const bool is_first = self->mine != self->result;
    swap(self, partner, given != NULL ? self->mine + given->first * self->width : NULL,
         given != NULL ? given->count : 0, is_first ? self->result + offset : self->scratch, kept.count);
    note(self, MPIDI_WEFT_reduce(is_first ? self->mine + offset : self->scratch, self->result + offset,
                                 kept.count, self->type, self->op));
    self->mine = self->result;
}

static void halve_and_join(reduction_t* self, range_t whole, int steps) {
    const int rank = self->comm->rank;
    range_t kept[CHAR_BIT * sizeof rank];
    range_t given[CHAR_BIT * sizeof rank];
    for (int step = 0; step < steps; whole = kept[step++]) {
        const range_t halves[] = {{whole.first, whole.count / 2},
                                  {whole.first + whole.count / 2, (whole.count + 1) / 2}};
        kept[step] = halves[rank >> step & 1];
        given[step] = halves[~rank >> step & 1];
        combine(self, rank ^ 1 << step, &given[step], kept[step]);
    }
    for (int step = steps - 1; step >= 0; step--) {
        swap(self, rank ^ 1 << step, self->result + kept[step].first * self->width, kept[step].count,
             self->result + given[step].first * self->width, given[step].count);
    }
}

static void reduce(reduction_t* self, size_t count) {
    /* Halving takes twice the messages, and moves less data the more steps there are. */
    enum { LONGEST_WHOLE = 64 * 1024 };
    const int rank = self->comm->rank;
    int steps = 1;
    while (self->comm->local_size >> steps > 1) steps++;
    const int inner = 1 << steps;
    const range_t whole = {0, count};
    if (rank >= inner) {
        swap(self, rank - inner, self->mine, count, NULL, 0);
        swap(self, rank - inner, NULL, 0, self->result, count);
        return;
    }
    const bool has_guest = rank + inner < self->comm->local_size;
    if (has_guest) combine(self, rank + inner, NULL, whole);
    if (count * self->width * (2 * steps - 1) <= LONGEST_WHOLE) {
        for (int step = 0; step < steps; step++) combine(self, rank ^ 1 << step, &whole, whole);
    } else {
        halve_and_join(self, whole, steps);
    }
    if (has_guest) swap(self, rank + inner, self->result, count, NULL, 0);
}

/* Only the CPU reduces. Ranks may differ in their kinds of memory, so the steps must stay the same. */
static __attribute__((cold)) int reduce_on_host(const void* operands, void* result, MPI_Aint count,
                                                MPI_Datatype type, MPI_Op op, MPIR_Comm* comm,
                                                MPIR_Errflag_t* failure) {
    void* copy = MPL_malloc(count * MPIR_Datatype_get_basic_size(type), MPL_MEM_COLL);
    if (copy == NULL) return MPIDI_WEFT_no_memory();
    int error = MPIR_Localcopy(operands == MPI_IN_PLACE ? result : operands, count, type, copy, count, type);
    if (error != MPI_SUCCESS) *failure = MPIR_ERR_OTHER;
    error = MPIDI_WEFT_first_error(error,
                                   MPIDI_WEFT_allreduce(MPI_IN_PLACE, copy, count, type, op, comm, failure));
    if (error == MPI_SUCCESS) error = MPIR_Localcopy(copy, count, type, result, count, type);
    MPL_free(copy);
    return error;
}

int MPIDI_WEFT_allreduce(const void* operands, void* result, MPI_Aint count, MPI_Datatype type, MPI_Op op,
                         MPIR_Comm* comm, MPIR_Errflag_t* failure) {
    /* An algorithm that the user has named is MPICH's. */
    if (!HANDLE_IS_BUILTIN(type) || !HANDLE_IS_BUILTIN(op) || count == 0 ||
        comm->comm_kind != MPIR_COMM_KIND__INTRACOMM || comm->local_size == 1 ||
        MPIR_CVAR_ALLREDUCE_INTRA_ALGORITHM != MPIR_CVAR_ALLREDUCE_INTRA_ALGORITHM_auto ||
        *MPIR_CVAR_COLL_SELECTION_TUNING_JSON_FILE != '\0')
        return MPIR_Allreduce_impl(operands, result, count, type, op, comm, failure);
    if (MPIDI_WEFT_is_on_gpu(result) || (operands != MPI_IN_PLACE && MPIDI_WEFT_is_on_gpu(operands)))
        return reduce_on_host(operands, result, count, type, op, comm, failure);

    _Alignas(64) char on_stack[SCRATCH_ON_STACK];
    reduction_t self = {comm,
                        type,
                        op,
                        MPIR_Datatype_get_basic_size(type),
                        operands == MPI_IN_PLACE ? result : operands,
                        result,
                        on_stack,
                        MPIDI_WEFT_vci(comm),
                        MPI_SUCCESS};
    const bool needs_scratch = self.mine == result || comm->local_size > 2;
    if (needs_scratch && count * self.width > sizeof on_stack)
        self.scratch = MPL_malloc(count * self.width, MPL_MEM_COLL);
    if (self.scratch == NULL) return MPIDI_WEFT_no_memory();
    if (*failure != MPIR_ERR_NONE)
        self.error = MPIDI_WEFT_fail(MPI_ERR_OTHER, "an earlier step of this collective has failed");

    MPIDI_WEFT_lock(self.vci);
    reduce(&self, count);
    MPIDI_WEFT_unlock(self.vci);
    if (self.scratch != on_stack) MPL_free(self.scratch);
    if (self.error != MPI_SUCCESS && *failure == MPIR_ERR_NONE) *failure = MPIR_ERR_OTHER;
    return self.error;
}
