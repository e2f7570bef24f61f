/*
 * The covariance of two points is variance * (correlation + LEVEL + trend_weight * the product of their trends), and
 * `variance` always takes its most likely value. Loops run along the points, so that they vectorize.
 */
#include "tuner/search/model/gaussian_process.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* How unsure the overall level is. Search samples the good regions, so the values' mean overstates it. */
static const float LEVEL = 0.5F;

/* Covariances are rounded to floats. This much on the diagonal keeps their matrix positive definite all the same. */
static const double LEAST_NOISE = 1e-3;
static const double MOST_GROWTH = 32;

/* A positive number with a log-normal prior, learnt on a logarithmic scale by Adam. */
typedef struct {
    double value;
    double usual;
    double spread; /* The prior's standard deviation. */
    double momentum;
    double mean_square;
} hyperparameter;

struct gaussian_process {
    size_t coordinate_count;
    hyperparameter weights[GAUSSIAN_MAX_COORDINATES];
    hyperparameter noise;
    hyperparameter trend_weight;

    size_t count;
    size_t value_count; /* The points from here on are pending. */
    float coordinates[GAUSSIAN_MAX_COORDINATES][GAUSSIAN_MAX_POINTS];
    float trends[GAUSSIAN_MAX_POINTS];
    double values[GAUSSIAN_MAX_POINTS];

    /* What a fit leaves. K is the covariance matrix over `variance`. */
    double offset;
    double variance;
    matrix whitener;                       /* The inverse of K's Cholesky factor. */
    double whitened[GAUSSIAN_MAX_POINTS];  /* whitener * (values - offset) */
    double influence[GAUSSIAN_MAX_POINTS]; /* K^-1 * (values - offset) */

    /* Lower triangles, for learning. */
    float correlations[GAUSSIAN_MAX_POINTS][GAUSSIAN_MAX_POINTS];
    float distance_slopes[GAUSSIAN_MAX_POINTS][GAUSSIAN_MAX_POINTS];
    matrix scratch;
};

static hyperparameter hyperparameter_around(double usual, double spread) {
    return (hyperparameter){.value = usual, .usual = usual, .spread = spread, .mean_square = 1};
}

/* `slope` is the derivative of the log-likelihood by the value. A step changes the value by about a fifth at most. */
static void hyperparameter_step(hyperparameter *self, double slope) {
    double gradient = slope * self->value - log(self->value / self->usual) / (self->spread * self->spread);
    self->momentum += 0.5 * (gradient - self->momentum);
    self->mean_square += 0.1 * (gradient * gradient - self->mean_square);
    self->value *= exp(0.2 * self->momentum / sqrt(self->mean_square + 0.1));
    self->value = fmin(self->value, MOST_GROWTH * self->usual);
}

gaussian_process *gaussian_create(const double *usual_weights, size_t coordinate_count, error *err) {
    gaussian_process *process = calloc(1, sizeof *process);
    if (!process) {
        error_out_of_memory(err);
        return NULL;
    }

    process->coordinate_count = coordinate_count;
    for (size_t c = 0; c < coordinate_count; c++) {
        process->weights[c] = hyperparameter_around(usual_weights[c], 0.7);
    }
    process->noise = hyperparameter_around(0.005, 1.5);
    process->trend_weight = hyperparameter_around(0.5, 1.5);
    return process;
}

void gaussian_free(gaussian_process *process) {
    free(process);
}

void gaussian_clear(gaussian_process *process) {
    process->count = 0;
    process->value_count = 0;
}

void gaussian_add_pending(gaussian_process *process, const point *point) {
    for (size_t c = 0; c < process->coordinate_count; c++) {
        process->coordinates[c][process->count] = point->coordinates[c];
    }
    process->trends[process->count++] = point->trend;
}

void gaussian_add(gaussian_process *process, const point *point, double value) {
    gaussian_add_pending(process, point);
    process->values[process->value_count++] = value;
}

static float separation(float a, float b) {
    float square = (a - b) * (a - b);
    return square < 1 ? square : 1;
}

/* Of a point with each of the first `count`. Its coordinates lie `stride` floats apart. */
static void correlate(const gaussian_process *process, const float *from, size_t stride, size_t count,
                      float *restrict correlations) {
    memset(correlations, 0, count * sizeof *correlations);
    for (size_t c = 0; c < process->coordinate_count; c++) {
        float weight = (float)process->weights[c].value;
        for (size_t i = 0; i < count; i++) {
            correlations[i] += weight * separation(from[c * stride], process->coordinates[c][i]);
        }
    }
    for (size_t i = 0; i < count; i++) {
        correlations[i] = 1 / (1 + correlations[i]);
    }
}

static float covariance(const gaussian_process *process, float correlation, float trend, float other_trend) {
    return correlation + LEVEL + (float)process->trend_weight.value * trend * other_trend;
}

/* Factors the covariance of the first `count` points. */
static void factor(gaussian_process *process, size_t count) {
    const float *coordinates = (const float *)process->coordinates;
    const float *trends = process->trends;
    for (size_t i = 0; i < count; i++) {
        correlate(process, coordinates + i, GAUSSIAN_MAX_POINTS, i + 1, process->correlations[i]);
        for (size_t j = 0; j <= i; j++) {
            process->scratch[j][i] = covariance(process, process->correlations[i][j], trends[i], trends[j]);
        }
        process->scratch[i][i] += process->noise.value + LEAST_NOISE;
    }
    matrix_whitener(process->scratch, count, process->whitener);
}

/* The factor of the points with values is the upper left corner of the whole one. */
static void solve(gaussian_process *process) {
    double energy = 1e-12; /* Equal values must not make the variance 0. */
    for (size_t i = 0; i < process->value_count; i++) {
        double whitened = 0;
        for (size_t j = 0; j <= i; j++) {
            whitened += process->whitener[i][j] * (process->values[j] - process->offset);
        }
        process->whitened[i] = whitened;
        energy += whitened * whitened;

        process->influence[i] = 0;
        for (size_t j = 0; j <= i; j++) {
            process->influence[j] += process->whitener[i][j] * whitened;
        }
    }
    process->variance = energy / (double)process->value_count;
}

static double weight_slope(const gaussian_process *process, const float *coordinates) {
    float sums[GAUSSIAN_MAX_POINTS] = {0};
    for (size_t i = 0; i < process->value_count; i++) {
        for (size_t j = 0; j < i; j++) {
            sums[j] += process->distance_slopes[i][j] * separation(coordinates[i], coordinates[j]);
        }
    }

    double slope = 0;
    for (size_t j = 0; j < process->value_count; j++) {
        slope += sums[j];
    }
    return slope;
}

/* The log-likelihood's derivative by K[i][j] is (influence[i] * influence[j] / variance - K^-1[i][j]) / 2. */
static void learn(gaussian_process *process) {
    factor(process, process->value_count);
    solve(process);
    matrix_gram(process->whitener, process->value_count, process->scratch);

    double noise_slope = 0;
    double trend_slope = 0;
    for (size_t i = 0; i < process->value_count; i++) {
        for (size_t j = 0; j <= i; j++) {
            double slope = process->influence[i] * process->influence[j] / process->variance - process->scratch[i][j];
            if (i == j) {
                slope /= 2; /* Every other entry stands for its mirror image too. */
                noise_slope += slope;
            }
            trend_slope += slope * process->trends[i] * process->trends[j];
            float correlation = process->correlations[i][j];
            process->distance_slopes[i][j] = (float)-slope * correlation * correlation;
        }
    }

    hyperparameter_step(&process->noise, noise_slope);
    hyperparameter_step(&process->trend_weight, trend_slope);
    for (size_t c = 0; c < process->coordinate_count; c++) {
        hyperparameter_step(&process->weights[c], weight_slope(process, process->coordinates[c]));
    }
}

void gaussian_fit(gaussian_process *process, size_t steps) {
    process->offset = 0;
    for (size_t i = 0; i < process->value_count; i++) {
        process->offset += process->values[i] / (double)process->value_count;
    }

    for (size_t step = 0; step < steps; step++) {
        learn(process);
    }
    factor(process, process->count);
    solve(process);
}

/* One number for each point of a batch. */
typedef float lanes __attribute__((vector_size(GAUSSIAN_BATCH * sizeof(float))));

void gaussian_predict(const gaussian_process *process, const point *points, size_t count, prediction *predictions) {
    lanes covariances[GAUSSIAN_MAX_POINTS];
    memset(covariances, 0, process->count * sizeof *covariances);
    for (size_t p = 0; p < count; p++) {
        float correlations[GAUSSIAN_MAX_POINTS];
        correlate(process, points[p].coordinates, 1, process->count, correlations);
        for (size_t i = 0; i < process->count; i++) {
            covariances[i][p] = covariance(process, correlations[i], points[p].trend, process->trends[i]);
        }
    }

    lanes means = {0};
    lanes explained = {0};
    for (size_t i = 0; i < process->count; i++) {
        lanes whitened = {0};
        for (size_t j = 0; j <= i; j++) {
            whitened += (float)process->whitener[i][j] * covariances[j];
        }
        means += whitened * (i < process->value_count ? (float)process->whitened[i] : 0.0F);
        explained += whitened * whitened;
    }

    for (size_t p = 0; p < count; p++) {
        double unexplained = covariance(process, 1, points[p].trend, points[p].trend) - explained[p];
        predictions[p] = (prediction){process->offset + means[p], sqrt(process->variance * fmax(unexplained, 1e-6))};
    }
}

double gaussian_mean(const gaussian_process *process, const point *point) {
    float correlations[GAUSSIAN_MAX_POINTS];
    correlate(process, point->coordinates, 1, process->value_count, correlations);

    double mean = process->offset;
    for (size_t i = 0; i < process->value_count; i++) {
        mean += process->influence[i] * covariance(process, correlations[i], point->trend, process->trends[i]);
    }
    return mean;
}
