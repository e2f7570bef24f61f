#include "tuner/cli/remote.h"

bool remote_from_arguments(const arguments *arguments, token *token, remote *result, error *err) {
    *result = (remote){.url = argument_value(arguments, "server"), .ca_file = argument_value(arguments, "ca-file")};
    if (!result->url) {
        return !(result->ca_file || argument_given(arguments, "token-file")) ||
               error_set(err, ERROR_USAGE, "--%s goes with --server", result->ca_file ? "ca-file" : "token-file");
    }
    TRY(token_load(argument_value(arguments, "token-file"), token, err));
    result->token = token->text[0] ? token->text : NULL;
    return true;
}

bool remote_replaces_database(const arguments *arguments, error *err) {
    return !(argument_given(arguments, "server") && argument_given(arguments, "db")) ||
           error_set(err, ERROR_USAGE, "give either --db or --server");
}
