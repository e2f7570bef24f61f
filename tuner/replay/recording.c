#include "tuner/replay/recording.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/chars.h"
#include "tuner/replay/csv.h"

static const char time_column_name[] = "time_ms";

typedef struct {
    value *cells; /* One per parameter. */
    size_t line;
    observation result;
} row;

typedef struct {
    recording *recording;
    csv_reader csv;
    size_t columns[FAMILY_MAX_PARAMETERS]; /* Where each parameter stands. */
    size_t time_column;
    size_t column_count;
    ARRAY(row) rows;
} loader;

static int find_parameter(const recording *recording, const char *name) {
    for (size_t i = 0; i < recording->parameter_count; i++) {
        if (strcasecmp(recording->parameters[i].name, name) == 0) {
            return (int)i;
        }
    }
    return -1;
}

static int compare_values(const void *a, const void *b) {
    return value_compare(*(const value *)a, *(const value *)b);
}

/* The position of a value in a parameter's sorted list, or -1. */
static int find_value(const parameter *parameter, value wanted) {
    if (value_is_number(wanted) != value_is_number(parameter->values[0])) {
        return -1;
    }
    const value *found = bsearch(&wanted, parameter->values, parameter->value_count, sizeof wanted, compare_values);
    return found ? (int)(found - parameter->values) : -1;
}

/* The header is the first row that names the time; whatever stands above it is a title. */
static bool find_header(loader *loader, error *err) {
    do {
        if (!csv_next(&loader->csv, err)) {
            return false;
        }
        for (size_t column = 0; column < loader->csv.fields.count; column++) {
            if (strcasecmp(loader->csv.fields.items[column], time_column_name) == 0) {
                loader->time_column = column;
                loader->column_count = csv_width(&loader->csv);
                return true;
            }
        }
    } while (loader->csv.fields.count > 0);

    loader->csv.line = 1;
    return error_set(err, ERROR_INVALID, "expected a header such as \"BLOCK,ITEMS,%s\"", time_column_name);
}

/* A column with no name, such as a data frame's index, is passed over. */
static bool read_header(loader *loader, error *err) {
    recording *recording = loader->recording;
    for (size_t column = 0; column < loader->column_count; column++) {
        const char *name = loader->csv.fields.items[column];
        if (column == loader->time_column || !*name) {
            continue;
        }
        if (find_parameter(recording, name) >= 0 || strcasecmp(name, time_column_name) == 0) {
            return error_set(err, ERROR_INVALID, "two columns are named \"%s\"", name);
        }
        if (recording->parameter_count == FAMILY_MAX_PARAMETERS) {
            return error_set(err, ERROR_LIMIT, "there are more than %d parameters", FAMILY_MAX_PARAMETERS);
        }

        name = arena_string(&recording->arena, name, err);
        if (!name) {
            return false;
        }
        loader->columns[recording->parameter_count] = column;
        recording->parameters[recording->parameter_count++].name = name;
    }
    return recording->parameter_count > 0 ||
           error_set(err, ERROR_INVALID, "no parameter stands beside %s", time_column_name);
}

static bool parse_time(const csv_reader *csv, const char *cell, double *time, error *err) {
    static const char *const failures[] = {"", "nan", "inf", "na", "n/a", "null"};
    for (size_t i = 0; i < COUNT_OF(failures); i++) {
        if (strcasecmp(cell, failures[i]) == 0) {
            *time = INFINITY;
            return true;
        }
    }

    if (csv_number(csv, cell, time) && *time > 0) {
        return true;
    }
    return error_set(err, ERROR_INVALID, "%s is \"%s\"; write a positive number such as 1.25, or nothing for a failure",
                     time_column_name, cell);
}

/* The first row settles whether a parameter is a number or a word. Numbers are fractions until all are known. */
static bool parse_cell(loader *loader, size_t index, value *result, error *err) {
    const char *name = loader->recording->parameters[index].name;
    const char *cell = loader->csv.fields.items[loader->columns[index]];
    if (!*cell) {
        return error_set(err, ERROR_INVALID, "%s has no value", name);
    }

    double number = 0;
    bool is_number = csv_number(&loader->csv, cell, &number);
    const row *first = loader->rows.items;
    if (first && is_number != value_is_number(first->cells[index])) {
        return error_set(err, ERROR_INVALID, "%s mixes numbers and words: compare \"%s\" with line %zu", name, cell,
                         first->line);
    }

    *result = is_number ? value_float(number) : value_string(arena_string(&loader->recording->arena, cell, err));
    return is_number || result->string;
}

static bool read_row(loader *loader, error *err) {
    recording *recording = loader->recording;
    const csv_reader *csv = &loader->csv;
    if (csv->fields.count < loader->column_count || csv_width(csv) > loader->column_count) {
        return error_set(err, ERROR_INVALID, "expected %zu fields, as in the header, but found %zu",
                         loader->column_count, csv->fields.count);
    }

    row row = {.cells = arena_new(&recording->arena, value, recording->parameter_count, err), .line = csv->line};
    if (!row.cells) {
        return false;
    }
    for (size_t i = 0; i < recording->parameter_count; i++) {
        if (!parse_cell(loader, i, &row.cells[i], err)) {
            return false;
        }
    }
    return parse_time(csv, csv->fields.items[loader->time_column], &row.result.time, err) &&
           array_push(&loader->rows, row, err);
}

static bool read_rows(loader *loader, error *err) {
    while (csv_next(&loader->csv, err)) {
        if (loader->csv.fields.count == 0) {
            return true;
        }
        if (!read_row(loader, err)) {
            break;
        }
    }
    return false;
}

static void narrow_to_integers(value *values, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (values[i].kind != VALUE_FLOAT || values[i].real != trunc(values[i].real) || fabs(values[i].real) > 0x1p53) {
            return;
        }
    }
    for (size_t i = 0; i < count; i++) {
        values[i] = value_int((int64_t)values[i].real);
    }
}

/* Collects a parameter's distinct values, and gives each row its position among them. */
static bool index_column(loader *loader, size_t index, error *err) {
    parameter *parameter = &loader->recording->parameters[index];
    value *values = arena_new(&loader->recording->arena, value, loader->rows.count, err);
    if (!values) {
        return false;
    }

    for (size_t i = 0; i < loader->rows.count; i++) {
        values[i] = loader->rows.items[i].cells[index];
    }
    qsort(values, loader->rows.count, sizeof *values, compare_values);
    parameter->values = values;
    for (size_t i = 0; i < loader->rows.count; i++) {
        if (i == 0 || !value_equal(values[i], values[parameter->value_count - 1])) {
            values[parameter->value_count++] = values[i];
        }
    }
    if (parameter->value_count > FAMILY_MAX_VALUES) {
        return error_set(err, ERROR_LIMIT, "%s: %s has more than %d values", loader->recording->path, parameter->name,
                         FAMILY_MAX_VALUES);
    }
    narrow_to_integers(values, parameter->value_count);

    for (size_t i = 0; i < loader->rows.count; i++) {
        row *row = &loader->rows.items[i];
        row->result.config.index[index] = (uint16_t)find_value(parameter, row->cells[index]);
    }
    return true;
}

/* By configuration, then by line. */
static int compare_rows(const void *first, const void *second) {
    const row *a = first;
    const row *b = second;
    for (size_t i = 0; i < FAMILY_MAX_PARAMETERS; i++) {
        if (a->result.config.index[i] != b->result.config.index[i]) {
            return a->result.config.index[i] - b->result.config.index[i];
        }
    }
    return (a->line > b->line) - (a->line < b->line);
}

static bool store_rows(loader *loader, error *err) {
    recording *recording = loader->recording;
    row *rows = loader->rows.items;
    qsort(rows, loader->rows.count, sizeof *rows, compare_rows);

    recording->best_time = INFINITY;
    for (size_t i = 0; i < loader->rows.count; i++) {
        if (history_find(&recording->rows, &rows[i].result.config)) {
            return error_set(err, ERROR_INVALID, "%s:%zu: this configuration is on line %zu too", recording->path,
                             rows[i].line, rows[i - 1].line);
        }
        if (!history_put(&recording->rows, &rows[i].result, err)) {
            return false;
        }
        recording->best_time = fmin(recording->best_time, rows[i].result.time);
    }
    return isfinite(recording->best_time) || error_set(err, ERROR_INVALID, "%s: no row has a time", recording->path);
}

static bool build_space(recording *recording, error *err) {
    size_t count = recording->rows.entries.count;
    config *configs = calloc(count, sizeof *configs);
    if (!configs) {
        return error_out_of_memory(err);
    }

    for (size_t i = 0; i < count; i++) {
        configs[i] = recording->rows.entries.items[i].config;
    }
    recording->space = space_from_list(recording->parameters, recording->parameter_count, configs, count, err);
    free(configs);
    return recording->space != NULL;
}

static bool load(loader *loader, const char *path, error *err) {
    recording *recording = loader->recording;
    recording->path = arena_string(&recording->arena, path, err);
    if (!recording->path || !csv_open(&loader->csv, path, err)) {
        return false;
    }
    if (!find_header(loader, err) || !read_header(loader, err) || !read_rows(loader, err)) {
        return error_prefix(err, "%s:%zu", path, loader->csv.line);
    }
    if (loader->rows.count == 0) {
        return error_set(err, ERROR_INVALID, "%s: no row follows the header", path);
    }

    for (size_t i = 0; i < recording->parameter_count; i++) {
        if (!index_column(loader, i, err)) {
            return false;
        }
    }
    return store_rows(loader, err) && build_space(recording, err);
}

recording *recording_load(const char *path, error *err) {
    loader loader = {.recording = calloc(1, sizeof(recording))};
    bool ok = loader.recording ? load(&loader, path, err) : error_out_of_memory(err);
    csv_close(&loader.csv);
    free(loader.rows.items);
    if (!ok) {
        recording_free(loader.recording);
        return NULL;
    }
    return loader.recording;
}

void recording_free(recording *recording) {
    if (!recording) {
        return;
    }
    space_free(recording->space);
    history_free(&recording->rows);
    arena_free(&recording->arena);
    free(recording);
}

static double recorded_time(const void *rows, const config *config) {
    return history_find(rows, config)->time;
}

known_space recording_known_space(const recording *recording) {
    return (known_space){recording->space, recording->best_time, recorded_time, &recording->rows};
}

static bool check_has_parameters(const recording *checked, const recording *model, error *err) {
    for (size_t i = 0; i < model->parameter_count; i++) {
        if (find_parameter(checked, model->parameters[i].name) < 0) {
            return error_set(err, ERROR_INVALID, "%s has no column \"%s\", which %s has; they must be of one kernel",
                             checked->path, model->parameters[i].name, model->path);
        }
    }
    return true;
}

static bool translate_config(const recording *other, const recording *target, const config *from, config *to) {
    for (size_t i = 0; i < other->parameter_count; i++) {
        const parameter *parameter = &other->parameters[i];
        int place = find_parameter(target, parameter->name);
        int position = find_value(&target->parameters[place], parameter->values[from->index[i]]);
        if (position < 0) {
            return false;
        }
        to->index[place] = (uint16_t)position;
    }
    return space_contains(target->space, to);
}

bool recording_translate(const recording *other, const recording *target, history *result, error *err) {
    if (!check_has_parameters(other, target, err) || !check_has_parameters(target, other, err)) {
        return false;
    }

    for (size_t i = 0; i < other->rows.entries.count; i++) {
        const observation *from = &other->rows.entries.items[i];
        observation to = {.time = from->time};
        if (translate_config(other, target, &from->config, &to.config) && !history_put(result, &to, err)) {
            return false;
        }
    }
    return result->entries.count > 0 ||
           error_set(err, ERROR_INVALID, "%s and %s have no configuration in common", other->path, target->path);
}
