#include "tests/tuner/search/synthetic.h"

#include "kernels/manifest/manifest.h"
#include "kernels/model/config.h"
#include "tests/support/testing.h"

static double number(const family *family, const config *config, const char *name) {
    return value_real(config_value(family, config, (size_t)family_find_parameter(family, name)));
}

static double tiny_time(const void *family, const config *config) {
    return number(family, config, "SCALE") + 256 / number(family, config, "BLOCK") + config->index[0];
}

static double tiles_time(const void *family, const config *config) {
    double rows = number(family, config, "ROWS");
    double columns = number(family, config, "COLUMNS");
    double depth = number(family, config, "DEPTH");
    double items = number(family, config, "ITEMS");
    double stages = number(family, config, "STAGES");
    double threads = rows * columns / items;

    double by_registers = floor(65536 / (threads * (32 + 2 * items)));
    double by_shared_memory = floor(200e3 / (4 * (rows + columns) * depth * stages));
    double resident = fmin(by_registers, by_shared_memory);
    if (resident == 0) {
        return INFINITY;
    }

    double waves = ceil(ceil(3000 / rows) * ceil(3000 / columns) / (100 * resident));
    double arithmetic = (1 + 2 / sqrt(items) + 2 / depth) * (number(family, config, "SWIZZLE") != 0 ? 1 : 1.2);
    double traffic = 50 / rows + 50 / columns;
    double hidden_latency = 1 - exp(-resident * threads * (1 + stages) / 500);
    return waves * resident * rows * columns * hypot(arithmetic, traffic) / hidden_latency;
}

static double pinned_time(const void *context, const config *config) {
    const family *kernel = context;
    double time = config->index[0] == 1 ? 1 : 1.5;
    for (size_t i = 1; i < kernel->parameter_count; i++) {
        time += i <= 2 ? 0.1 * fabs(config->index[i] - 1.0) : 0.02 * fabs(config->index[i] - 2.0);
    }
    return time;
}

/* Parameter i is best at position i % its count, and being wrong costs only half when the next one is wrong too. */
static double wide_time(const void *context, const config *config) {
    const family *kernel = context;
    double time = 1;
    rng noise = {0};
    bool next_is_wrong = false;
    for (size_t i = kernel->parameter_count; i-- > 0;) {
        double miss = fabs(config->index[i] - (double)(i % kernel->parameters[i].value_count));
        time *= i % 3 == 2 ? 1 : 1 + miss * (next_is_wrong ? 0.15 : 0.3) / (1 + (double)i / 3);
        next_is_wrong = miss > 0 && i % 3 != 2;
        noise.state = noise.state * 31 + config->index[i];
    }
    return time * (1 + 0.01 * rng_uniform(&noise));
}

/* Parameter i is best at position (3 * i) % 10, and matters less than the one before it. */
static double vast_time(const void *context, const config *config) {
    const family *kernel = context;
    double time = 1;
    for (size_t i = 0; i < kernel->parameter_count; i++) {
        double miss = config->index[i] - (double)(3 * i % 10);
        time += 0.05 * miss * miss / (double)(i + 1);
    }
    return time;
}

#define TWELVE_PARAMETERS                                                                                              \
    "`parameters`: {`A`: `range(10)`, `B`: `range(10)`, `C`: `range(10)`, `D`: `range(10)`, `E`: `range(10)`,"         \
    "`F`: `range(10)`, `G`: `range(10)`, `H`: `range(10)`, `I`: `range(10)`, `J`: `range(10)`, `K`: `range(10)`,"      \
    "`L`: `range(10)`}"

static const struct {
    const char *manifest;
    double (*time_of)(const void *family, const config *config);
    double best_time; /* 0 where trying everything finds it. */
} definitions[] = {
    [SYNTHETIC_TINY] = {"`parameters`: {`LOADS`: [`plain`, `cached`], `BLOCK`: [96, 32, 64], `SCALE`: [0.5, 1.5],"
                        "`EARLY`: [false, true], `FIXED`: [7]},"
                        "`constraints`: [`LOADS == 'plain' or not EARLY or SCALE < 1`]",
                        tiny_time, 0},
    [SYNTHETIC_TILES] = {"`parameters`: {`ROWS`: [32, 64, 96, 128, 192, 256], `COLUMNS`: [32, 64, 96, 128, 192, 256],"
                         "`DEPTH`: [8, 16, 32, 64], `ITEMS`: [4, 8, 12, 16, 24, 32, 48, 64], `STAGES`: [1, 2, 3, 4],"
                         "`SWIZZLE`: [false, true], `IDLE`: [`a`, `b`, `c`]},"
                         "`constraints`: [`ROWS * COLUMNS % (32 * ITEMS) == 0`, `ROWS * COLUMNS <= 1024 * ITEMS`]",
                         tiles_time, 0},
    [SYNTHETIC_PINNED] = {"`parameters`: {`ALGORITHM`: [`general`, `special`], `A`: `range(4)`, `B`: `range(4)`,"
                          "`C`: `range(4)`, `D`: `range(4)`, `E`: `range(4)`, `F`: `range(4)`, `G`: `range(4)`,"
                          "`H`: `range(4)`},"
                          "`constraints`: [`ALGORITHM == 'general' or C == D == E == F == G == H == 0`]",
                          pinned_time, 0},
    [SYNTHETIC_WIDE] = {"`parameters`: {`A`: [`x`, `y`], `B`: [32, 64, 128, 256, 512], `C`: [1, 2, 4, 8, 16],"
                        "`D`: [32, 64, 128], `E`: [64, 128, 192], `F`: [32, 64], `G`: [4, 8, 16, 32],"
                        "`H`: [256, 512, 1024], `I`: [1, 2, 4, 8], `J`: [`x`, `y`], `K`: [64, 128], `L`: [32, 64],"
                        "`M`: [3, 4], `N`: [0, 1, 2, 4], `O`: [64, 128], `P`: [32, 64], `Q`: [3, 4], `R`: [0, 1, 2, 4],"
                        "`S`: [1, 2, 3], `T`: [false, true]},"
                        "`constraints`: [`C * C <= B`, `D <= E`, `S == 1 or not T`]",
                        wide_time, 1},
    [SYNTHETIC_VAST] = {TWELVE_PARAMETERS, vast_time, 1},
    [SYNTHETIC_UNINDEXED] = {TWELVE_PARAMETERS
                             ", `constraints`: [`A + B + C + D + E + F + G + H + I + J + K + L < 60`]",
                             vast_time, 1},
};

synthetic synthetic_create(synthetic_kind kind) {
    error err;
    const char *revision =
        test_format("{`manifest`: {`format`: 1, `name`: `synthetic`, `shape`: {`n`: {}}, %s}, `sources`: {}}",
                    definitions[kind].manifest);
    synthetic result = {.family = manifest_load_revision(test_json(revision), &err)};
    assert_ok(result.family, err);
    result.space = space_build(&(problem){result.family, {{1}}, gpu_typical(90)}, &err);
    assert_ok(result.space, err);

    result.known_space =
        (known_space){result.space, definitions[kind].best_time, definitions[kind].time_of, result.family};
    if (result.known_space.best_time == 0) {
        result.known_space.best_time = INFINITY;
        for (uint64_t i = 0; i < space_size(result.space); i++) {
            config config = space_at(result.space, i);
            result.known_space.best_time = fmin(result.known_space.best_time, synthetic_time(&result, &config));
        }
    }
    return result;
}

void synthetic_free(synthetic *synthetic) {
    space_free(synthetic->space);
    family_free(synthetic->family);
}

double synthetic_time(const synthetic *synthetic, const config *config) {
    return synthetic->known_space.time_of(synthetic->family, config);
}

config synthetic_config(const synthetic *synthetic, const char *typed) {
    error err;
    config result;
    assert_ok(config_parse(synthetic->family, typed, &result, &err), err);
    return result;
}
