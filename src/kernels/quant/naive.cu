// The obvious code: a thread for each block of activations, and then one for each result.

#include "core/numbers.hpp"
#include "gpu/device/launch.cuh"
#include "gpu/device/ptx.cuh"
#include "kernels/quant/blocks.cuh"
#include "kernels/quant/tiers.hpp"

namespace warpgauge::quant {
namespace {

constexpr int kThreads = 128;

__global__ void naive_quantise(const float* x, ActivationBlock* blocks, int count) {
  wait_for_earlier_kernels();
  if (const int64_t i = thread_in_grid(); i < count) blocks[i] = quantise_block(x + i * kBlock);
}

template <Format kFormat>
__global__ void naive_product(const uint8_t* weights, const ActivationBlock* x, float* y, int rows,
                              int width, int batch) {
  wait_for_earlier_kernels();
  const int64_t element = thread_in_grid();
  if (element >= int64_t{rows} * batch) return;
  const uint8_t* row = weights + element % rows * bytes_of(kFormat, width);
  x += element / rows * (width / kBlock);
  float total = 0;
  for (int i = 0; i < width; ++i) {
    const Weight weight = weight_at<kFormat>(row, i);
    const ActivationBlock& block = x[i / kBlock];
    total += (weight.step * weight.code - weight.offset) * __half2float(block.d) *
             block.codes[i % kBlock];
  }
  y[element] = total;
}

void launch_naive(const Chain& chain, const Call& call) {
  auto* blocks = static_cast<ActivationBlock*>(call.context.workspace);
  for (const Stage& stage : chain.stages) {
    const int count = chain.batch * stage.width() / kBlock;
    launch(naive_quantise, {ceil_div(count, kThreads), kThreads}, call.context, stage.x(call),
           blocks, count);
    for (const Product& product : stage.products) {
      with_format(product.format, [&](auto tag) {
        launch(naive_product<decltype(tag)::value>,
               {ceil_div(int64_t{product.rows} * chain.batch, kThreads), kThreads}, call.context,
               product.weights(call), blocks, product.y(call), product.rows, product.width,
               chain.batch);
      });
    }
  }
}

}  // namespace

Kernel naive_kernel(const Chain& chain) {
  return {[chain](const Call& call) { launch_naive(chain, call); },
          chain.batch * chain.widest() / kBlock * int64_t{sizeof(ActivationBlock)}};
}

}  // namespace warpgauge::quant
