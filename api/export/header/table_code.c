#include "api/export/header/table_code.h"

#include "api/export/header/spelling.h"
#include "db/lookup/samples.h"

static void append_cells(const int64_t *cells, size_t count, size_t width, const char *name, size_t model, text *out) {
    if (count == 0) {
        return;
    }
    text_printf(out, "    static const int64_t tuner_%s_%zu[] = {\n", name, model);
    for (size_t i = 0; i < count * width; i++) {
        text_append(out, i % width == 0 ? "        " : " ");
        if (cells[i] == INT64_MAX || cells[i] == -INT64_MAX) {
            text_append(out, cells[i] > 0 ? "INT64_MAX" : "-INT64_MAX");
        } else {
            spell_integer(cells[i], out);
        }
        text_append(out, (i + 1) % width == 0 ? ",\n" : ",");
    }
    text_append(out, "    };\n");
}

/* A line ends after `width` numbers, or after a TUNER_LAST. */
static void append_numbers(const int32_t *numbers, size_t count, size_t width, const char *name, size_t model,
                           text *out) {
    text_printf(out, "    static const int32_t tuner_%s_%zu[] = {\n", name, model);
    for (size_t i = 0, column = 0; i < count; i++) {
        text_append(out, column == 0 ? "        " : " ");
        if (numbers[i] == TUNER_LAST) {
            text_append(out, "TUNER_LAST");
        } else {
            text_printf(out, "%d", numbers[i]);
        }
        column = numbers[i] == TUNER_LAST || i + 1 == count ? 0 : (column + 1) % width;
        text_append(out, column == 0 ? ",\n" : ",");
    }
    text_append(out, "    };\n");
}

static void append_samples(const ranking *ranking, size_t position, text *out) {
    const tuner_model *model = &ranking->rule.models[position];
    size_t width = TUNER_SAMPLE_WIDTH(ranking->rule.dimension_count);
    if (model->samples.rows) {
        append_numbers(model->samples.weights, ranking->rule.dimension_count * TUNER_WEIGHT_COUNT, TUNER_WEIGHT_COUNT,
                       "weights", position, out);
        append_numbers(model->samples.rows, model->winners.count * width, width, "samples", position, out);
        append_numbers(model->samples.losses, samples_loss_count(&ranking->rule, model), 24, "losses", position, out);
        append_numbers(model->samples.first_winners, ranking->choice_count, 16, "first_winners", position, out);
    }
}

static void append_rows_reference(tuner_rows rows, const char *name, size_t model, text *out) {
    if (rows.count == 0) {
        text_append(out, ", {NULL, 0}");
    } else {
        text_printf(out, ", {tuner_%s_%zu, %zu}", name, model, rows.count);
    }
}

static void append_gpu(const tuner_gpu *gpu, text *out) {
    text_append(out, "{");
    spell_string(gpu->name, out);
    text_printf(out, ", %d, %d, %d}", gpu->compute_capability, gpu->sm_count, gpu->shared_memory_limit);
}

static void append_models(const ranking *ranking, text *out) {
    const tuner_table *table = &ranking->rule;
    size_t width = table->dimension_count + 1;
    for (size_t i = 0; i < table->model_count; i++) {
        const tuner_model *model = &table->models[i];
        append_cells(model->winners.cells, model->winners.count, width, "winners", i, out);
        append_cells(model->evidence, model->winners.count,
                     TUNER_EVIDENCE_WIDTH(table->dimension_count, table->buffer_count), "evidence", i, out);
        append_cells(model->failures.cells, model->failures.count, width, "failures", i, out);
        append_cells(model->passes.cells, model->passes.count, width, "passes", i, out);
        append_samples(ranking, i, out);
    }

    for (size_t i = 0; i < table->model_count; i++) {
        const tuner_model *model = &table->models[i];
        text_append(out, i == 0 ? "    static const tuner_model tuner_models[] = {\n        {" : "        {");
        append_gpu(&model->gpu, out);
        append_rows_reference(model->winners, "winners", i, out);
        append_rows_reference(model->failures, "failures", i, out);
        append_rows_reference(model->passes, "passes", i, out);
        if (model->winners.count > 0) {
            text_printf(out, ", tuner_evidence_%zu", i);
        } else {
            text_append(out, ", NULL");
        }
        if (model->samples.rows) {
            text_printf(out,
                        ",\n         {tuner_weights_%zu, tuner_samples_%zu, tuner_losses_%zu, tuner_first_winners_%zu}",
                        i, i, i, i);
        } else {
            text_append(out, ", {NULL, NULL, NULL, NULL}");
        }
        text_append(out, i + 1 == table->model_count ? "},\n    };\n" : "},\n");
    }
}

void table_code_append(const ranking *ranking, text *out) {
    const tuner_table *table = &ranking->rule;
    append_models(ranking, out);

    text_append(out, "    static const tuner_gpu tuner_typical[] = {");
    for (size_t i = 0; i < table->typical_count; i++) {
        text_append(out, i % 4 == 0 ? "\n        " : " ");
        append_gpu(&table->typical[i], out);
        text_append(out, ",");
    }
    text_append(out, "\n    };\n    static const unsigned char tuner_suspect[] = {");
    for (size_t i = 0; i < ranking->choice_count; i++) {
        text_printf(out, "%s%d,", i % 32 == 0 ? "\n        " : " ", table->suspect[i]);
    }
    text_append(out, "\n    };\n");
    append_cells(table->defaults, ranking->family->default_count, 2 + table->buffer_count, "defaults", 0, out);

    const char *name = ranking->family->name;
    text_printf(out,
                "    static const tuner_table tuner_known = {%zu, %uU, %zu, %s, %zu, tuner_typical, %zu, "
                "tuner_defaults_0, %zu,\n"
                "        tuner_%s_find_default, tuner_suspect, tuner_%s_allows, tuner_%s_launches, NULL};\n",
                table->dimension_count, table->exact_dimensions, table->buffer_count,
                table->model_count > 0 ? "tuner_models" : "NULL", table->model_count, table->typical_count,
                table->default_count, name, name, name);
}
