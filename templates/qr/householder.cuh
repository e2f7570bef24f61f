/* The arithmetic of one Householder reflector, shared by every kernel that makes them.
 *
 * A pivot column is its `head`, on the diagonal, and its `tail`, below. The kernels never normalise it. They reflect
 * along x = (head - beta, tail), so that the products of the tail with itself and with every other column can be summed
 * before beta is known: one reduction per column where the textbook takes two. */
#pragma once

#include "instructions.cuh"

namespace qr {

/* A power of two that brings a column's 1-norm to between 2^12 and 2^13. Whatever the input's magnitude, squares then
 * neither overflow nor vanish, and every reflection of the column fits FP16's range. The scale is exact, leaves the
 * reflectors as they are, and is undone on R. */
class ColumnScale {
  public:
    ColumnScale() = default;

    __device__ explicit ColumnScale(float norm) : exponent(max(exponent_of(norm) - NORM_EXPONENT, -126)) {
    }

    __device__ float factor() const {
        return power_of_two(-exponent);
    }

    __device__ float inverse() const {
        return power_of_two(exponent);
    }

  private:
    static constexpr int NORM_EXPONENT = 12;
    int exponent;
};

/* I - gain x x^T, which takes the pivot column to (beta, 0). */
struct alignas(16) Reflector {
    float beta;
    float lead; /* The first element of x. */
    float gain; /* 0 when there is nothing to reflect, as tau is in LAPACK. */

    /* The multiple of x that a column loses, from its element in the head's row and its product with the tail. */
    __device__ float weight(float column_head, float tail_product) const {
        return gain * fmaf(lead, column_head, tail_product);
    }

    __device__ float tau() const {
        return gain * lead * lead;
    }

    /* LAPACK's v, whose first element is 1, as a multiple of x. */
    __device__ float v_factor() const {
        return gain == 0 ? 0 : 1 / lead;
    }

    /* tau v as a multiple of x. */
    __device__ float y_factor() const {
        return gain * lead;
    }
};

/* For a scaled column. A tail below 2^-40 of its norm is far under its rounding errors, and counts as zero. */
__device__ inline Reflector make_reflector(float head, float tail_square) {
    constexpr float NEGLIGIBLE_SQUARE = 0x1p-56f;
    const bool negligible = tail_square < NEGLIGIBLE_SQUARE;

    const float signed_norm = copysignf(fast_square_root(fmaf(head, head, tail_square)), head);
    const float lead = head + signed_norm;

    /* Taking the gain from x itself keeps the reflector orthogonal however the square root was rounded. */
    const float gain = fast_reciprocal(fmaf(0.5f * lead, lead, 0.5f * tail_square));
    return {negligible ? head : -signed_norm, lead, negligible ? 0 : gain};
}

/* Turns a pivot column, as it stood when its reflector was made, into a column of the result. */
struct ColumnOutput {
    float r_factor;
    float beta;
    float v_factor;

    /* `depth` is the element's row minus its column. */
    __device__ float element(float value, int depth) const {
        const float scaled = value * (depth > 0 ? v_factor : r_factor);
        return depth == 0 ? beta : scaled;
    }
};

__device__ inline ColumnOutput column_output(const Reflector &reflector, ColumnScale scale) {
    return {scale.inverse(), reflector.beta * scale.inverse(), reflector.v_factor()};
}

} // namespace qr
