// The prefix sums of each row, a block to a row. It is quick to run and, like most code on CUB, slow to compile.
#include <cub/block/block_load.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/block/block_store.cuh>

using Load = cub::BlockLoad<int, BLOCK, ITEMS, TRANSPOSE ? cub::BLOCK_LOAD_WARP_TRANSPOSE : cub::BLOCK_LOAD_DIRECT>;
using Store = cub::BlockStore<int, BLOCK, ITEMS, TRANSPOSE ? cub::BLOCK_STORE_WARP_TRANSPOSE : cub::BLOCK_STORE_DIRECT>;
using Scan = cub::BlockScan<int, BLOCK, RAKING ? cub::BLOCK_SCAN_RAKING : cub::BLOCK_SCAN_WARP_SCANS>;

// `width` is a multiple of BLOCK * ITEMS.
extern "C" __global__ void row_scan(const int *x, int *y, int width) {
    __shared__ union {
        Load::TempStorage load;
        Scan::TempStorage scan;
        Store::TempStorage store;
    } shared;

    const long long row = static_cast<long long>(blockIdx.x) * width;
    int carry = 0;
    for (int start = 0; start < width; start += BLOCK * ITEMS) {
        int items[ITEMS];
        int total;
        Load(shared.load).Load(x + row + start, items);
        __syncthreads();
        Scan(shared.scan).InclusiveSum(items, items, total);
        __syncthreads();

        for (int &item : items) {
            item += carry;
        }
        carry += total;
        Store(shared.store).Store(y + row + start, items);
        __syncthreads();
    }
}
