/* RGB to luma, for a batch of interleaved or planar images.
 *
 * Pixels are numbered through the whole batch and cut into groups that fill VECTOR bytes of output, so every store is
 * an aligned vector whatever the sides are. A group takes three vectors of input, and a thread loads those of GROUPS
 * groups before it converts any. The few groups at the end of an image or of the batch go pixel by pixel. */
#include "luma.cuh"
#include "window.cuh"

enum class Layout {
    hwc,
    chw
};

/* SKEWED says that the images are planar and that their planes do not all begin on a multiple of VECTOR bytes. */
template <typename Sample, Layout LAYOUT, bool SKEWED, int VECTOR>
struct Images {
    static constexpr int WORDS = VECTOR / 4;
    static constexpr int GROUP = VECTOR / sizeof(Sample);
    static constexpr bool PLANAR = LAYOUT == Layout::chw;
    using Group = Window<WORDS, SKEWED>[3];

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

    template <Cache STORES>
    __device__ static void convert_group(Group &group, Sample *gray) {
        u32 words[3 * WORDS];
#pragma unroll
        for (int i = 0; i < 3; i++)
            group[i].cut(words + WORDS * i);

        constexpr int PIXEL_STRIDE = PLANAR ? 1 : 3;
        constexpr int CHANNEL_STRIDE = PLANAR ? GROUP : 1;
        u32 lumas[WORDS];
#pragma unroll
        for (int i = 0; i < WORDS; i++)
            lumas[i] = luma_word<Sample, PIXEL_STRIDE, CHANNEL_STRIDE>(words, i * GROUP / WORDS * PIXEL_STRIDE);
        store_words<WORDS, STORES>(gray, lumas);
    }

    __device__ Sample convert_pixel(i64 pixel) const {
        const Sample *red = red_of(pixel, image_of(pixel));
        const i64 channel_stride = PLANAR ? plane : 1;
        return luma(red[0], red[channel_stride], red[2 * channel_stride]);
    }
};

template <typename Sample, Layout LAYOUT, bool SKEWED, int BLOCK, int GROUPS, Cache LOADS, Cache STORES, int VECTOR>
__global__ void __launch_bounds__(BLOCK)
    grayscale(const Sample *rgb, Sample *__restrict__ gray, i64 plane, i64 pixels) {
    const Images<Sample, LAYOUT, SKEWED, VECTOR> images = {rgb, plane, pixels};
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
            images.template convert_group<STORES>(groups[i], gray + pixel);
            continue;
        }
#pragma unroll 1
        for (i64 single = pixel; single < min(pixel + GROUP, pixels); single++)
            gray[single] = images.convert_pixel(single);
    }
}
