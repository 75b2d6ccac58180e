// A layer of experts: sort the choices, scatter the tokens, two grouped GEMMs, and a weighted sum.
// The GEMMs read their tiles from GPU memory, so nothing waits for the host.

#include "core/numbers.hpp"
#include "kernels/gemm/hopper/grouped.cuh"
#include "kernels/gemm/hopper/host.hpp"
#include "kernels/gemm/hopper/packed_experts.hpp"
#include "kernels/op/quantize_fp8.hpp"

namespace warpgauge::gemm {
namespace {

using namespace hopper;
constexpr int kColumns = 256;

/// Parts of the workspace. With a null one, they only count its size.
struct Scratch {
  int64_t size_bytes = 0;
  Tensor rows;
  Tensor tiles;
  Tensor wide;    ///< The sorted tokens, and later the experts' outputs.
  Tensor narrow;  ///< After SwiGLU.
  Tensor quantised;
  Tensor scales;

  Scratch(const Experts& layer, void* workspace) {
    const auto take = [&](DType dtype, const Shape& shape) {
      const int64_t start = std::exchange(
          size_bytes, checked_add(size_bytes, round_up(size_in_bytes(dtype, shape), 256)));
      return Tensor::contiguous(
          workspace == nullptr ? nullptr : static_cast<std::byte*>(workspace) + start, dtype,
          shape);
    };
    const int64_t sorted = most_sorted_rows(layer);
    const int64_t widest = layer.dtype == DType::fp8 ? std::max(layer.hidden, layer.ffn) : 0;
    rows = take(DType::int32, {layer.tokens, layer.top_k});
    tiles = take(DType::uint8, {most_row_tiles(layer), sizeof(RowTile)});
    wide = take(DType::bf16, {sorted, layer.hidden});
    narrow = take(DType::bf16, {sorted, layer.ffn});
    quantised = take(DType::fp8, {sorted, widest});
    scales = take(DType::fp32, {sorted, widest / kScaleBlock});
  }
};

/// `from` times the weights that are input number `input`.
template <class F, template <class> class Epilogue>
void launch_grouped(const Experts& layer, const Call& call, const Scratch& scratch, Tensor from,
                    int input, const Tensor& to) {
  const Tensor& weights = call.inputs[input];
  const bool is_gated = weights.extents[1] != to.width();
  // Whole boxes are fetched, so those for a few rows are short.
  const bool has_few_rows = layer.tokens * layer.top_k < 32 * layer.experts;
  const int a_rows = has_few_rows ? 2 * kWarpRows : wgmma::kRows;
  constexpr int kBRows = kColumns / 2;
  Operands in{
      .a = {kTileRows / a_rows, a_rows * kRowBytes, a_rows},
      .b = {2, kBRows * kRowBytes, is_gated ? static_cast<int>(to.width()) : kBRows, has_few_rows},
      .steps = static_cast<int>(ceil_div(from.width(), F::kDepth))};
  if constexpr (F::kMath == Math::scaled) {
    op::launch_quantize_fp8({from.dtype, from.rows(), from.width(), from.data,
                             scratch.quantised.data, scratch.scales.as<float>()},
                            call.context);
    from = Tensor::contiguous(scratch.quantised.data, DType::fp8, from.shape());
    in.token_scales = {scratch.scales.as<const float>(), static_cast<int>(from.rows())};
    in.weight_scales = {call.inputs[input + 2].as<const float>(),
                        static_cast<int>(weights.extents[1] / kScaleBlock)};
  }
  in.a_map = map_of(from, 1, a_rows);
  in.b_map = map_of(weights, layer.experts, kBRows, has_few_rows);
  const int tile_columns = is_gated ? kColumns / 2 : kColumns;
  const GroupedSchedule schedule{
      scratch.tiles.as<const RowTile>(), static_cast<unsigned>(most_row_tiles(layer)),
      static_cast<unsigned>(ceil_div(to.width(), tile_columns)), tile_columns, in.steps};
  const auto blocks = static_cast<int>(
      std::min<int64_t>(int64_t{schedule.most_tiles} * schedule.across, current_gpu().sms));
  launch_gemm<F, Epilogue<F>, GroupedSchedule>({in, {map_of(to, 1, kWarpRows)}, schedule}, blocks,
                                               1, call.context);
}

template <class F>
void launch_both(const Experts& layer, const Call& call, const Scratch& scratch) {
  launch_grouped<F, SwiGluOutput>(layer, call, scratch, scratch.wide, 3, scratch.narrow);
  launch_grouped<F, PlainOutput>(layer, call, scratch, scratch.narrow, 4, scratch.wide);
}

void launch_layer(const Experts& layer, const Call& call) {
  require_wgmma();
  if (layer.tokens == 0) return;
  if (!is_vector_aligned(call.inputs[0].data) || !is_vector_aligned(call.outputs[0].data))
    throw unsupported_error("our kernel needs x and y to start at multiples of 16 bytes");
  const Scratch scratch(layer, call.context.workspace);
  auto* rows = scratch.rows.as<int32_t>();
  launch_sort(layer, call.inputs[1].as<const int32_t>(), rows, scratch.tiles.as<RowTile>(),
              call.context);
  launch_scatter(layer, call.inputs[0].data, rows, scratch.wide.data, call.context);
  if (layer.dtype == DType::int4) {
    launch_packed_experts(layer, {scratch.tiles.as<const RowTile>(), scratch.wide, scratch.narrow},
                          call.context);
  } else if (layer.dtype == DType::fp8) {
    launch_both<Form<__nv_fp8_e4m3, kColumns, Math::scaled>>(layer, call, scratch);
  } else {
    launch_both<Form<__nv_bfloat16, kColumns>>(layer, call, scratch);
  }
  launch_combine(layer, scratch.wide.data, rows, call.inputs[2].as<const float>(),
                 call.outputs[0].data, call.context);
}

}  // namespace

Kernel experts_kernel(const Experts& layer) {
  static_assert(kScaleBlock == kPackedDepth && kScaleBlock == kTileRows);
  if (const int64_t multiple = layer.dtype == DType::bf16 ? 8 : kScaleBlock;
      layer.hidden % multiple != 0 || layer.ffn % multiple != 0)
    throw unsupported_error("our kernel needs both widths to be multiples of " +
                            std::to_string(multiple));
  constexpr int64_t kMostChoices = int64_t{1} << 26;
  constexpr int64_t kMostWidth = int64_t{1} << 18;
  if (layer.experts > kMostExperts || checked_mul(layer.tokens, layer.top_k) > kMostChoices ||
      std::max(layer.hidden, layer.ffn) > kMostWidth)
    throw unsupported_error(
        "our kernel takes up to 1,024 experts, 2^26 choices and widths of 2^18");
  Kernel kernel{[=](const Call& call) { launch_layer(layer, call); },
                Scratch(layer, nullptr).size_bytes};
  if (layer.dtype == DType::int4) kernel.preparation = experts_repacking(layer);
  return kernel;
}

}  // namespace warpgauge::gemm
