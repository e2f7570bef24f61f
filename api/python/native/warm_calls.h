/*
 * The type WarmCalls: repeats calls on PyTorch's tensors that Python has checked and made once.
 *
 * It finds a call by its tensors' extents, types and devices, and declines one that is wrong or must write through a
 * copy. It knows tensors only by their public attributes, so it is tied to no version of PyTorch. Outputs come from
 * PyTorch's own functions, since a tensor allocated through DLPack cannot be resized, and ignores record_stream.
 */
#ifndef API_PYTHON_NATIVE_WARM_CALLS_H
#define API_PYTHON_NATIVE_WARM_CALLS_H

#include "api/python/native/module.h"

extern const PyType_Spec warm_calls_spec;

#endif
