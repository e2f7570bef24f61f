/* RGB to luma, for a batch of interleaved or planar images.
 *
 * Pixels are numbered through the whole batch and cut into groups that fill 16 bytes of output, so every store is an
 * aligned vector whatever the sides are. A group takes three vectors of input, and a thread loads those of GROUPS
 * groups before it converts any. The few groups at the end of an image or of the batch go pixel by pixel. */
#include "../common/memory.cuh"
#include "luma.cuh"

enum class Layout {
    hwc,
    chw
};

/* The 16 bytes at any address, cut out of two aligned vectors. The second is the next lane's first, so L1 serves it. */
template <Cache LOADS>
__device__ uint4 load_unaligned(const void *source) {
    const u32 skew = reinterpret_cast<u64>(source) % 16;
    const u8 *aligned = static_cast<const u8 *>(source) - skew;
    const uint4 low = load_vector<LOADS>(aligned);
    const uint4 high = load_vector<LOADS>(aligned + 16);

    u32 words[] = {low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w};
#pragma unroll
    for (int i = 0; i < 6; i++)
        words[i] = skew & 8 ? words[i + 2] : words[i];
#pragma unroll
    for (int i = 0; i < 5; i++)
        words[i] = skew & 4 ? words[i + 1] : words[i];

    const auto word = [&](int i) { return __funnelshift_r(words[i], words[i + 1], skew * 8); };
    return {word(0), word(1), word(2), word(3)};
}

/* SKEWED says that the images are planar and that their planes do not all begin on a multiple of 16 bytes. */
template <typename Sample, Layout LAYOUT, bool SKEWED>
struct Images {
    static constexpr int GROUP = 16 / sizeof(Sample);
    static constexpr bool PLANAR = LAYOUT == Layout::chw;

    const Sample *samples;
    i64 plane;  /* Pixels in an image. */
    i64 pixels; /* In the batch. */

    __device__ i64 image_of(i64 pixel) const {
        return pixel < plane ? 0 : pixel / plane;
    }

    __device__ const Sample *red_of(i64 pixel) const {
        return samples + (PLANAR ? pixel + 2 * plane * image_of(pixel) : 3 * pixel);
    }

    /* Whether the group at `pixel` can be read as vectors. A skewed read reaches up to a group further. */
    __device__ bool is_whole(i64 pixel) const {
        if constexpr (SKEWED)
            return pixel < pixels && pixel + 2 * GROUP <= (image_of(pixel) + 1) * plane;
        else
            return pixel + GROUP <= pixels;
    }

    template <Cache LOADS>
    __device__ void load_group(u32 (&words)[12], i64 pixel) const {
        const Sample *red = red_of(pixel);
#pragma unroll
        for (int i = 0; i < 3; i++) {
            const Sample *source = red + i * (PLANAR ? plane : GROUP);
            const uint4 vector = SKEWED ? load_unaligned<LOADS>(source) : load_vector<LOADS>(source);
            words[4 * i] = vector.x;
            words[4 * i + 1] = vector.y;
            words[4 * i + 2] = vector.z;
            words[4 * i + 3] = vector.w;
        }
    }

    __device__ static uint4 convert_group(const u32 (&words)[12]) {
        constexpr int PIXEL_STRIDE = PLANAR ? 1 : 3;
        constexpr int CHANNEL_STRIDE = PLANAR ? GROUP : 1;
        const auto word = [&](int i) {
            return luma_word<Sample, PIXEL_STRIDE, CHANNEL_STRIDE>(words, i * GROUP / 4 * PIXEL_STRIDE);
        };
        return {word(0), word(1), word(2), word(3)};
    }

    __device__ Sample convert_pixel(i64 pixel) const {
        const Sample *red = red_of(pixel);
        const i64 channel_stride = PLANAR ? plane : 1;
        return luma(red[0], red[channel_stride], red[2 * channel_stride]);
    }
};

template <typename Sample, Layout LAYOUT, bool SKEWED, int BLOCK, int GROUPS, Cache LOADS, Cache STORES>
__global__ void __launch_bounds__(BLOCK)
    grayscale(const Sample *rgb, Sample *__restrict__ gray, i64 plane, i64 pixels) {
    const Images<Sample, LAYOUT, SKEWED> images = {rgb, plane, pixels};
    constexpr int GROUP = decltype(images)::GROUP;
    const i64 first = (static_cast<i64>(blockIdx.x) * GROUPS * BLOCK + threadIdx.x) * GROUP;

    u32 words[GROUPS][12];
#pragma unroll
    for (int i = 0; i < GROUPS; i++) {
        const i64 pixel = first + i * BLOCK * GROUP;
        if (images.is_whole(pixel))
            images.template load_group<LOADS>(words[i], pixel);
    }

#pragma unroll
    for (int i = 0; i < GROUPS; i++) {
        const i64 pixel = first + i * BLOCK * GROUP;
        if (images.is_whole(pixel)) {
            store_vector<STORES>(gray + pixel, images.convert_group(words[i]));
            continue;
        }
#pragma unroll 1
        for (i64 single = pixel; single < min(pixel + GROUP, pixels); single++)
            gray[single] = images.convert_pixel(single);
    }
}
