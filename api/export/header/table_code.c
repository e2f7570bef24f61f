#include "api/export/header/table_code.h"

#include <inttypes.h>

#include "api/export/header/spelling.h"

static void append_rows(tuner_rows rows, size_t width, const char *name, size_t model, text *out) {
    if (rows.count == 0) {
        return;
    }
    text_printf(out, "    static const int64_t tuner_%s_%zu[] = {\n", name, model);
    for (size_t i = 0; i < rows.count * width; i++) {
        text_printf(out, "%s%" PRId64 ",%s", i % width == 0 ? "        " : " ", rows.cells[i],
                    (i + 1) % width == 0 ? "\n" : "");
    }
    text_append(out, "    };\n");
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

void table_code_append(const family *family, const tuner_table *table, text *out) {
    for (size_t i = 0; i < table->model_count; i++) {
        append_rows(table->models[i].winners, table->dimension_count + 1, "winners", i, out);
        append_rows(table->models[i].failures, table->dimension_count + 1, "failures", i, out);
    }
    for (size_t i = 0; i < table->model_count; i++) {
        text_append(out, i == 0 ? "    static const tuner_model tuner_models[] = {\n        {" : "        {");
        append_gpu(&table->models[i].gpu, out);
        append_rows_reference(table->models[i].winners, "winners", i, out);
        append_rows_reference(table->models[i].failures, "failures", i, out);
        text_append(out, i + 1 == table->model_count ? "},\n    };\n" : "},\n");
    }

    text_append(out, "    static const tuner_gpu tuner_typical[] = {");
    for (size_t i = 0; i < table->typical_count; i++) {
        text_append(out, i % 4 == 0 ? "\n        " : " ");
        append_gpu(&table->typical[i], out);
        text_append(out, ",");
    }
    text_printf(out,
                "\n    };\n    static const tuner_table tuner_known = {%zu, %uU, %s, %zu, tuner_typical, %zu, %" PRId64
                ", tuner_%s_allows, NULL};\n\n",
                table->dimension_count, table->exact_dimensions, table->model_count > 0 ? "tuner_models" : "NULL",
                table->model_count, table->typical_count, table->default_choice, family->name);
}
