#include "kernels/model/assignments.h"

#include <stdlib.h>
#include <string.h>

#include "kernels/expr/value_json.h"

#define SPACES " \t\r\n"

static char *trim(char *string) {
    string += strspn(string, SPACES);
    for (size_t length = strlen(string); length > 0 && strchr(SPACES, string[length - 1]); length--) {
        string[length - 1] = '\0';
    }
    return string;
}

/* Like strsep at commas. */
static char *next_assignment(char **rest) {
    char *start = *rest;
    int brackets = 0;
    for (char *at = start; *at; at++) {
        bool shift = at[0] == '<' && at[1] == '<';
        at += shift;
        brackets += !shift && (*at == '<' || *at == '(');
        brackets -= brackets > 0 && (*at == '>' || *at == ')');
        if (*at == ',' && brackets == 0) {
            *at = '\0';
            *rest = at + 1;
            return start;
        }
    }
    *rest = NULL;
    return start;
}

bool assignments_parse(const char *typed, assignment_handler *handle, void *context, error *err) {
    char *copy = strdup(typed);
    bool ok = copy || error_out_of_memory(err);

    for (char *rest = copy; ok && rest;) {
        char *assignment = trim(next_assignment(&rest));
        char *equals = strchr(assignment, '=');
        if (equals) {
            *equals = '\0';
            ok = handle(context, trim(assignment), trim(equals + 1), err);
        } else if (assignment[0]) {
            bool digits = assignment[strspn(assignment, "0123456789")] == '\0' && assignment != copy;
            ok = error_set(err, ERROR_INVALID, "in \"%s\", expected NAME=VALUE, found \"%s\"%s", typed, assignment,
                           digits ? "; group digits with _, as in 1_048_576" : "");
        }
    }
    free(copy);
    return ok;
}

void assignments_format(const json_t *object, text *out) {
    const char *separator = "";
    const char *name = NULL;
    json_t *node = NULL;
    json_object_foreach((json_t *)object, name, node) {
        value given = value_string("?");
        value_from_json(node, &given);
        text_printf(out, "%s%s=", separator, name);
        value_format(given, out);
        separator = ",";
    }
}
