/* Scenes with overlapping objects: random masks never reach the threshold. They are the same on every rank. */
#include "../common/types.cuh"

/* From 0 up to 1. */
__device__ inline float random_fraction(u64 stream, u64 position) {
    u64 state = (stream << 32 | position) + 0x9e3779b97f4a7c15;
    state = (state ^ state >> 30) * 0xbf58476d1ce4e5b9;
    state = (state ^ state >> 27) * 0x94d049bb133111eb;
    return static_cast<float>(state >> 40) * 0x1p-24f;
}

/* As a tracker sees objects. The last quarter of them are near copies of the first. */
struct Ellipse {
    float x, y, half_width, half_height;
    u32 width;

    __device__ Ellipse(u32 object, u32 objects, u32 height, u32 width) : width(width) {
        const u32 original = object % (objects - objects / 4);
        half_width = width * (0.03f + 0.12f * random_fraction(original, 2));
        half_height = height * (0.03f + 0.12f * random_fraction(original, 3));
        x = width * random_fraction(original, 4) + 0.2f * half_width * random_fraction(object, 5);
        y = height * random_fraction(original, 6);
    }

    __device__ float logit(u32 pixel) const {
        return 8 * (1 - hypotf((pixel % width - x) / half_width, (pixel / width - y) / half_height));
    }
};

/*
 * Where one miscounted pixel changes a flag. The first object pairs with the last, and so on inwards. Each pair
 * shuffles the pixels in its own way; one of the two takes the first ten shares, and the other seven, or one pixel
 * less. Every fifth pair is empty. Some logits are as close to the edge as can be: 0, and the least float above it.
 */
struct Scatter {
    u64 pixels, factor, area;
    u32 object;

    __device__ Scatter(u32 object, u32 objects, u32 height, u32 width) : pixels(height * width), object(object) {
        constexpr u64 PRIME = 2654435761; /* Above any number of pixels, so its powers shuffle them. */
        const u32 pair = min(object, objects - 1 - object);
        factor = 1;
        for (u32 i = 0; i <= pair; i++)
            factor = factor * PRIME % pixels;

        const u64 share = (pixels + 19) / 20;
        area = pair % 5 == 4 ? 0 : object == pair ? 10 * share : 7 * share - pair % 2;
    }

    __device__ float logit(u32 pixel) const {
        const float size = pixel % 3 == 0 ? 0 : random_fraction(object, pixel);
        return (pixel + 1) * factor % pixels < area ? fmaxf(size, 0x1p-149f) : -size;
    }
};

/* A block draws one object. `last_occluded` takes few values, so many tie, and they differ only above 32 bits. */
template <typename Shape>
__global__ void draw(float *logits, float *scores, i64 *last_occluded, u32 height, u32 width) {
    const u32 object = blockIdx.x;
    const Shape shape(object, gridDim.x, height, width);
    for (u32 pixel = threadIdx.x; pixel < height * width; pixel += blockDim.x)
        logits[static_cast<i64>(object) * height * width + pixel] = shape.logit(pixel);

    if (threadIdx.x == 0) {
        const i64 age = static_cast<i64>(8 * random_fraction(object, 0));
        last_occluded[object] = age == 0 ? -1 : (age - 1) << 32;
        scores[object] = random_fraction(object, 1);
    }
}
