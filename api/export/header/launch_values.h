/* What the checks of launches need beyond arithmetic.h. It is only ever copied into exported headers, after that. */
#ifndef TUNER_LAUNCH_VALUES_1
#define TUNER_LAUNCH_VALUES_1

#define TUNER_REQUIRE(condition)                                                                                       \
    if (!(condition)) {                                                                                                \
        return 0;                                                                                                      \
    }

/* Both are -1 for what is invalid. A whole number such as 8 / 2 counts as an integer. */
static inline int64_t tuner_as_count(tuner_value a) {
    if (a.kind == TUNER_IS_REAL && a.real >= 0 && a.real < 9e18 && !(a.real > (double)(int64_t)a.real)) {
        return (int64_t)a.real;
    }
    return a.kind == TUNER_IS_INT ? a.integer : -1;
}

static inline int64_t tuner_as_flag(tuner_value a) {
    return a.kind == TUNER_IS_INVALID ? -1 : tuner_holds(a);
}

/* The values of range(first, end, step). The count is -1 where that is invalid, or too long. */
typedef struct {
    int64_t first;
    int64_t step;
    int64_t count;
} tuner_turns;

static inline tuner_turns tuner_range_turns(tuner_value first, tuner_value end, tuner_value step) {
    tuner_turns turns = {first.integer, step.integer, -1};
    if (first.kind != TUNER_IS_INT || end.kind != TUNER_IS_INT || step.kind != TUNER_IS_INT || step.integer == 0) {
        return turns;
    }
    int64_t low = step.integer > 0 ? first.integer : end.integer;
    int64_t high = step.integer > 0 ? end.integer : first.integer;
    uint64_t stride = step.integer > 0 ? (uint64_t)step.integer : 0 - (uint64_t)step.integer;
    uint64_t count = high > low ? ((uint64_t)high - (uint64_t)low - 1) / stride + 1 : 0;
    turns.count = count <= 1048576 ? (int64_t)count : -1;
    return turns;
}

static inline tuner_value tuner_turn(tuner_turns turns, int64_t index) {
    return tuner_int((int64_t)((uint64_t)turns.first + (uint64_t)index * (uint64_t)turns.step));
}

#endif
