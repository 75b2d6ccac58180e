// A filter as cuBLASLt can do it without a matrix of windows. Each block of outputs is a stretch of
// x times a band matrix. A matrix's rows may not overlap, but a batch's matrices may, so the blocks
// are dealt out to a small batch. The outputs left over are one more row.

#include "core/numbers.hpp"
#include "gpu/device/launch.cuh"
#include "gpu/device/types.cuh"
#include "kernels/gemm/cublas.hpp"
#include "kernels/gemm/fir/fir.hpp"
#include "measure/timing/candidates.hpp"

namespace warpgauge::gemm {
namespace {

constexpr int64_t kMostTaps = 1024;
constexpr int64_t kAlignment = 8;

/// Row c holds the taps from column c on.
template <class T>
__global__ void band_kernel(const T* taps, int count, T* band, int rows, int width) {
  for (int64_t i = thread_in_grid(); i < int64_t{rows} * width; i += threads_in_grid()) {
    const int tap = static_cast<int>(i) % width - static_cast<int>(i) / width;
    band[i] = tap >= 0 && tap < count ? taps[tap] : T{};
  }
}

/// Wide blocks read less of x twice, and narrow ones multiply fewer zeros.
void add_forms(std::vector<Kernel>& forms, const Filter& filter, int64_t block) {
  const int64_t reach = round_up(block + filter.taps - 1, kAlignment);
  const int64_t batch = ceil_div(reach, block);
  const int64_t period = batch * block;
  const int64_t rows = std::max<int64_t>(0, filter.samples - reach + block) / period;
  const int64_t left = filter.outputs() - rows * period;
  const int64_t band_rows = std::max(block, left);
  const int64_t band_width = round_up(band_rows + filter.taps - 1, kAlignment);
  const int64_t band_bytes = round_up(band_rows * band_width * size_of(filter.dtype), 256);

  const auto product = [&](int64_t m, int64_t n, int64_t k, int64_t count, int64_t row_step) {
    const Product shape{.dtype = filter.dtype, .m = m, .n = n, .k = k, .batch = count};
    return m > 0 && n > 0 ? strided_cublas_kernel(
                                shape, {{row_step, block}, {band_width, 0}, {row_step, block}})
                          : Kernel{[](const Call&) {}};
  };
  const Kernel tail = product(1, left, left + filter.taps - 1, 1, band_width);
  const auto complete = [&](Kernel& body) {
    body.launch = [=, multiply = body.launch](Call call) {
      auto* band = static_cast<std::byte*>(call.context.workspace);
      with_type_of_size(filter.dtype, [&]<class T>(T) {
        launch_in_order(band_kernel<T>, striding_grid(band_rows * band_width), call.context.stream,
                        call.inputs[1].as<const T>(), static_cast<int>(filter.taps),
                        reinterpret_cast<T*>(band), static_cast<int>(band_rows),
                        static_cast<int>(band_width));
      });
      call.inputs[1].data = band;
      call.context.workspace = band + band_bytes;
      multiply(call);
      for (Tensor* signal : {call.inputs.data(), call.outputs.data()})
        signal->data = signal->as<std::byte>() + rows * period * size_of(filter.dtype);
      tail.launch(call);
    };
    body.workspace_bytes = band_bytes + std::max(body.workspace_bytes, tail.workspace_bytes);
    body.uses_pdl = false;
    body.notes = {"a batched product with a band matrix, which each call builds"};
  };
  forms.push_back(for_each_candidate(product(rows, block, reach, batch, period), complete));
}

}  // namespace

Kernel cublas_fir_kernel(const Filter& filter) {
  if (filter.taps > kMostTaps) throw unsupported_error("its band matrix takes at most 1,024 taps");
  std::vector<Kernel> forms;
  for (const int64_t block : {64, 256}) add_forms(forms, filter, block);
  return as_candidates(std::move(forms));
}

}  // namespace warpgauge::gemm
