#include "tuner/verify/reach/alignment.h"

#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "tuner/measure/guarded.h"

enum {
    LOST_WORKERS_AT_ANY_TIME = 2 /* Each takes up to a second to replace. More are risked only before the deadline. */
};

typedef struct {
    const check_runner *runner;
    uint16_t promised[FAMILY_MAX_BUFFERS];
    int lost_workers;
} alignment_search;

bool alignments_promised(const problem *problem, uint16_t *result, error *err) {
    const family *family = problem->family;
    plan *sizes = plan_build(problem, &family->default_config, &family->checker, err);
    TRY(sizes);
    memset(result, 0, FAMILY_MAX_BUFFERS * sizeof *result);
    for (size_t i = 0; i < family->buffer_count; i++) {
        size_t bytes = MAX((size_t)family->buffers[i].alignment, element_size(sizes->buffers[i].type));
        result[i] = buffer_is_operand(&family->buffers[i]) ? (uint16_t)bytes : 0;
    }
    plan_free(sizes);
    return true;
}

bool alignments_raise(uint16_t *alignments, uint16_t bytes) {
    bool changed = false;
    for (size_t i = 0; i < FAMILY_MAX_BUFFERS; i++) {
        if (alignments[i] > 0 && alignments[i] < bytes) {
            alignments[i] = bytes;
            changed = true;
        }
    }
    return changed;
}

/* Neighbours differ, for a kernel that takes them to be out of line by as much. */
void alignments_to_offsets(const uint16_t *alignments, check_request *request) {
    for (size_t i = 0; i < FAMILY_MAX_BUFFERS; i++) {
        request->offsets[i] = (uint16_t)(alignments[i] * (i % 2 ? 3 : 1) % BEST_ALIGNMENT);
    }
}

/* Buffers with an alignment of 0 stay in line. */
static bool holds_at(alignment_search *search, const uint16_t *alignments, bool *holds, error *err) {
    const check_runner *runner = search->runner;
    check_request request = {.shape = runner->problem.shape, .checks = CHECK_BIT(CHECK_CASES)};
    check_reply reply;
    alignments_to_offsets(alignments, &request);
    TRY(runner->run(runner->context, &request, &reply, err));
    search->lost_workers += reply.cost_worker;
    *holds = reply.verdict == VERDICT_PASSED;
    return true;
}

/* Few kernels need more than a vector's alignment, so down to there all buffers go together. */
static bool lower_together(alignment_search *search, uint16_t *needed, error *err) {
    bool holds = true;
    for (uint16_t bytes = BEST_ALIGNMENT / 2; holds && bytes >= VECTOR_BYTES; bytes /= 2) {
        uint16_t lowered[FAMILY_MAX_BUFFERS];
        memcpy(lowered, search->promised, sizeof lowered);
        alignments_raise(lowered, bytes);
        TRY(holds_at(search, lowered, &holds, err));
        if (holds) {
            memcpy(needed, lowered, sizeof lowered);
        }
    }
    return true;
}

/* From above, so that it fails once at most. The others are in line: a kernel may look at one pointer for all. */
static bool lower_alone(alignment_search *search, size_t buffer, uint16_t *needed, error *err) {
    uint16_t alone[FAMILY_MAX_BUFFERS] = {0};
    for (bool holds = true; holds && needed[buffer] > search->promised[buffer];) {
        alone[buffer] = needed[buffer] / 2;
        TRY(holds_at(search, alone, &holds, err));
        needed[buffer] = holds ? alone[buffer] : needed[buffer];
    }
    return true;
}

/* The smallest first: vectors pay least there, so those are settled before any worker is lost. */
static bool lower_each(alignment_search *search, uint16_t *needed, error *err) {
    const problem *problem = &search->runner->problem;
    size_t count = problem->family->buffer_count;
    plan *sizes = plan_build(problem, &problem->family->default_config, &problem->family->checker, err);
    bool ok = sizes != NULL;

    for (size_t turn = 0; ok && turn < count; turn++) {
        size_t smallest = 0;
        for (size_t i = 1; i < count; i++) {
            smallest = sizes->buffers[i].bytes < sizes->buffers[smallest].bytes ? i : smallest;
        }
        sizes->buffers[smallest].bytes = SIZE_MAX;
        bool may_risk = search->lost_workers < LOST_WORKERS_AT_ANY_TIME || clock_now_s() < search->runner->deadline_s;
        ok = !may_risk || lower_alone(search, smallest, needed, err);
    }
    plan_free(sizes);
    return ok;
}

bool alignments_find(const check_runner *runner, uint16_t *result, error *err) {
    alignment_search search = {.runner = runner};
    uint16_t together[FAMILY_MAX_BUFFERS];
    TRY(alignments_promised(&runner->problem, search.promised, err));
    memcpy(together, search.promised, sizeof together);
    alignments_raise(together, BEST_ALIGNMENT);
    TRY(lower_together(&search, together, err));

    memcpy(result, together, sizeof together);
    TRY(lower_each(&search, result, err));

    bool holds = true;
    TRY(memcmp(result, together, sizeof together) == 0 || holds_at(&search, result, &holds, err));
    if (!holds) {
        memcpy(result, together, sizeof together);
    }
    return true;
}
