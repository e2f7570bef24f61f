/* A shape and options, as a caller spelt them, turned into a query. */
#ifndef API_C_REQUEST_H
#define API_C_REQUEST_H

#include "api/c/family_cache.h"
#include "api/c/rank_binding.h"

enum {
    CURRENT_DEVICE = -1
};

/* The query points into it, so a copy needs request_set_gpu again. */
typedef struct {
    cached_family *family;
    query query;
    int device;
    rank_binding binding;
    char gpu_name[sizeof((gpu_model){0}).name];
} request;

bool request_read(cached_family *family, const char *shape, const char *options, request *result, error *err);
bool request_read_options(cached_family *family, const char *options, request *result, error *err);

bool request_describes_gpu(const request *request);
void request_set_gpu(request *request, const gpu_model *gpu);

/* Unless a GPU is described: the one asked for, else the current context's, else the first, if there is any. */
bool request_detect_gpu(request *request, error *err);

#endif
