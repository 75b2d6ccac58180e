#include "gpu/device/launch.cuh"
#include "gpu/host/tensor_map.hpp"
#include "kernels/attention/dispatch.cuh"
#include "kernels/attention/hopper/prefill.cuh"
#include "kernels/attention/kernels.hpp"

namespace warpgauge::attention {
namespace {

using namespace hopper;

RaggedMap map_of(const Tensor& tensor, int box_rows, int head_bits) {
  constexpr int64_t kLargestBox = 256;
  const int64_t rows = std::max(tensor.extents[0], kLargestBox);
  const int64_t row_bytes = outer_bytes(tensor);
  const std::array<MapAxis, 4> axes{{{tensor.width(), 0, kBoxColumns},
                                     {tensor.extents[1], tensor.width() * 2, 1 << head_bits},
                                     {rows, row_bytes, box_rows >> head_bits},
                                     {rows + 1, row_bytes, 1}}};
  return {tiled_map(tensor.as<std::byte>() - rows * row_bytes, CU_TENSOR_MAP_DATA_TYPE_UINT16, axes,
                    {CU_TENSOR_MAP_SWIZZLE_128B}),
          static_cast<int>(rows)};
}

template <class F>
void launch_form(const Prefill& prefill, const Call& call) {
  const auto [tiling, blocks] = start_tiles(prefill, call, F::kRows, current_gpu().sms);
  // An empty tensor may have no address, and nothing is read through its map.
  const auto keys = [&](int input) {
    return map_of(call.inputs[prefill.total_keys > 0 ? input : 0], F::kKeys, 0);
  };
  const Arguments arguments{map_of(call.inputs[0], F::kRows, tiling.head_bits),
                            keys(1),
                            keys(2),
                            map_of(call.outputs[0], kWarpRows, tiling.head_bits),
                            tiling,
                            Logits::of(prefill.scale, prefill.softcap)};
  launch(hopper::prefill_kernel<F>, {blocks, F::kThreads, 1, sizeof(Shared<F>)}, call.context,
         arguments);
}

}  // namespace

void launch_hopper_prefill(const Prefill& prefill, const Call& call) {
  with_type_and_width(prefill,
                      [&]<class T, int kDim>() { launch_form<Form<T, kDim>>(prefill, call); });
}

}  // namespace warpgauge::attention
