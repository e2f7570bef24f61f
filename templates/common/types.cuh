/* The manifest's names for element types, so that a shape's `dtype` can be a template argument as it is. */
#pragma once

using u8 = unsigned char;
using u32 = unsigned int;
using u64 = unsigned long long;
using i64 = long long;
using f32 = float;
