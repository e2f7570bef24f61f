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

/* 16 bytes of input. SKEWED ones may lie at any address, and are cut out of two aligned vectors. The second is the next
 * lane's first, so L1 serves it. Cutting waits for the data, so a thread leaves it until after all its loads. */
template <bool SKEWED>
struct Window {
    uint4 low, high;
    u32 skew;

    template <Cache LOADS>
    __device__ void load(const void *source) {
        skew = SKEWED ? reinterpret_cast<u64>(source) % 16 : 0;
        const u8 *aligned = static_cast<const u8 *>(source) - skew;
        low = load_vector<LOADS>(aligned);
        high = SKEWED ? load_vector<LOADS>(aligned + 16) : uint4{};
    }

    __device__ void cut(u32 *result) const {
        u32 words[] = {low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w};
#pragma unroll
        for (int i = 0; i < 6; i++)
            words[i] = skew & 8 ? words[i + 2] : words[i];
#pragma unroll
        for (int i = 0; i < 5; i++)
            words[i] = skew & 4 ? words[i + 1] : words[i];
#pragma unroll
        for (int i = 0; i < 4; i++)
            result[i] = SKEWED ? __funnelshift_r(words[i], words[i + 1], skew * 8) : words[i];
    }
};

/* SKEWED says that the images are planar and that their planes do not all begin on a multiple of 16 bytes. */
template <typename Sample, Layout LAYOUT, bool SKEWED>
struct Images {
    static constexpr int GROUP = 16 / sizeof(Sample);
    static constexpr bool PLANAR = LAYOUT == Layout::chw;
    using Group = Window<SKEWED>[3];

    const Sample *samples;
    i64 plane;  /* Pixels in an image. */
    i64 pixels; /* In the batch. */

    __device__ i64 image_of(i64 pixel) const {
        return pixel < plane ? 0 : pixel / plane;
    }

    __device__ const Sample *red_of(i64 pixel, i64 image) const {
        return samples + (PLANAR ? pixel + 2 * plane * image : 3 * pixel);
    }

    /* False for a group that cannot be read as vectors. A skewed read reaches up to a group further. */
    template <Cache LOADS>
    __device__ bool load_group(Group &group, i64 pixel) const {
        const i64 image = image_of(pixel);
        if (pixel + GROUP > pixels || (SKEWED && pixel + 2 * GROUP > (image + 1) * plane))
            return false;
#pragma unroll
        for (int i = 0; i < 3; i++)
            group[i].template load<LOADS>(red_of(pixel, image) + i * (PLANAR ? plane : GROUP));
        return true;
    }

    __device__ static uint4 convert_group(const Group &group) {
        u32 words[12];
#pragma unroll
        for (int i = 0; i < 3; i++)
            group[i].cut(words + 4 * i);

        constexpr int PIXEL_STRIDE = PLANAR ? 1 : 3;
        constexpr int CHANNEL_STRIDE = PLANAR ? GROUP : 1;
        const auto word = [&](int i) {
            return luma_word<Sample, PIXEL_STRIDE, CHANNEL_STRIDE>(words, i * GROUP / 4 * PIXEL_STRIDE);
        };
        return {word(0), word(1), word(2), word(3)};
    }

    __device__ Sample convert_pixel(i64 pixel) const {
        const Sample *red = red_of(pixel, image_of(pixel));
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

    typename decltype(images)::Group groups[GROUPS];
    int loaded[GROUPS]; /* Bools would be packed into one register, with instructions between the loads. */
#pragma unroll
    for (int i = 0; i < GROUPS; i++)
        loaded[i] = images.template load_group<LOADS>(groups[i], first + i * BLOCK * GROUP);

#pragma unroll
    for (int i = 0; i < GROUPS; i++) {
        const i64 pixel = first + i * BLOCK * GROUP;
        if (loaded[i]) {
            store_vector<STORES>(gray + pixel, images.convert_group(groups[i]));
            continue;
        }
#pragma unroll 1
        for (i64 single = pixel; single < min(pixel + GROUP, pixels); single++)
            gray[single] = images.convert_pixel(single);
    }
}
