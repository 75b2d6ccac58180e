#include "kernels/gemm/cutlass.hpp"

#include "core/error.hpp"
#include "core/format.hpp"
#include "kernels/gemm/cutlass/rules.hpp"
#include "measure/timing/candidates.hpp"

namespace warpgauge::gemm {
namespace {

/// The rules have seen to it that the value fits.
int narrow(int64_t value) { return static_cast<int>(value); }

offers::ConvWindow narrow(const Window& window) {
  return {.input = narrow(window.input),
          .output = narrow(window.output()),
          .taps = narrow(window.taps),
          .stride = narrow(window.stride),
          .padding = narrow(window.padding),
          .dilation = narrow(window.dilation)};
}

offers::GemmCall arguments(const Product& product, const Call& call, int swizzle) {
  return {.a = call.inputs[0].data,
          .b = call.inputs[1].data,
          .c = call.outputs[0].data,
          .m = narrow(product.m),
          .n = narrow(product.n),
          .k = narrow(product.k),
          .batch = narrow(product.batch),
          .alpha = product.alpha,
          .beta = product.beta,
          .sms = current_gpu().sms,
          .swizzle = swizzle,
          .stream = call.context.stream};
}

offers::ConvCall arguments(const Convolution& convolution, const Call& call, int /*swizzle*/) {
  return {.x = call.inputs[0].data,
          .w = call.inputs[1].data,
          .y = call.outputs[0].data,
          .images = narrow(convolution.images),
          .channels = narrow(convolution.channels),
          .filters = narrow(convolution.filters),
          .down = narrow(convolution.down),
          .across = narrow(convolution.across),
          .stream = call.context.stream};
}

/// The rules know a case's rows, and not where a caller's own tensors start.
void require_aligned_starts(const Call& call) {
  constexpr uintptr_t kBytes = 16;
  for (const void* start : {call.inputs[0].data, call.inputs[1].data, call.outputs[0].data}) {
    if (reinterpret_cast<uintptr_t>(start) % kBytes != 0)
      throw unsupported_error("CUTLASS needs tensors that start at multiples of 16 bytes");
  }
}

template <class Case>
Kernel candidates_for(const Case& work) {
  std::vector<Kernel> kernels;
  for (const auto& choice : offers::choose(work, current_gpu())) {
    const auto launch = [work, choice](const Call& call) {
      if (choice.kernel.family == offers::Family::sm_90a && !call.context.clusters)
        throw unsupported_error("with clusters=off, CUTLASS takes only its portable kernels");
      require_aligned_starts(call);
      if (const char* failure = choice.kernel.launch(arguments(work, call, choice.swizzle))) {
        throw Error(ErrorKind::failed,
                    fmt::format("CUTLASS, launching {}: {}", choice.notes.front(), failure));
      }
    };
    kernels.push_back({.launch = launch, .uses_pdl = false, .notes = choice.notes});
  }
  return as_candidates(std::move(kernels));
}

}  // namespace

Kernel cutlass_kernel(const Product& product) { return candidates_for(product); }

Kernel cutlass_kernel(const Convolution& convolution) {
  Kernel kernel = candidates_for(convolution);
  const auto is_pointwise = [](const Window& window) {
    return window.taps == 1 && window.stride == 1 && window.padding == 0;
  };
  if (!is_pointwise(convolution.down) || !is_pointwise(convolution.across)) return kernel;
  // It is a plain GEMM, for which CUTLASS has persistent kernels.
  const Product product{.dtype = convolution.dtype,
                        .m = convolution.images * convolution.down.input * convolution.across.input,
                        .n = convolution.filters,
                        .k = convolution.channels};
  return as_candidates({std::move(kernel), candidates_for(product)});
}

}  // namespace warpgauge::gemm
