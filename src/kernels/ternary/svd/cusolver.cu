#include "kernels/ternary/svd/cusolver.hpp"

#include "core/error.hpp"

#if __has_include(<cusolverDn.h>)

#include <cusolverDn.h>

#include <memory>
#include <string>
#include <vector>

#include "core/numbers.hpp"
#include "gpu/device/launch.cuh"
#include "gpu/host/handles.hpp"
#include "gpu/host/toolkit.hpp"
#include "kernels/ternary/svd/matrix.cuh"

namespace warpgauge::ternary {
namespace {

void* find_symbol(const char* name) {
  static const ToolkitLibrary library(
      "cusolver", "libcusolver.so." + std::to_string(CUSOLVER_VER_MAJOR), "WARPGAUGE_CUSOLVER",
      "cuSOLVER, which checks an SVD, was not found; `tools/setup svd` installs it, or "
      "WARPGAUGE_CUSOLVER names it");
  return library.symbol(name);
}

#define WG_SOLVER(name, ...)                                                                       \
  check_solver(                                                                                    \
      reinterpret_cast<decltype(&cusolverDn##name)>(find_symbol("cusolverDn" #name))(__VA_ARGS__), \
      #name)

void check_solver(cusolverStatus_t status, const std::string& function) {
  if (status == CUSOLVER_STATUS_SUCCESS) return;
  const bool is_refusal =
      status == CUSOLVER_STATUS_INVALID_VALUE || status == CUSOLVER_STATUS_NOT_SUPPORTED;
  throw Error(is_refusal                               ? ErrorKind::unsupported
              : status == CUSOLVER_STATUS_ALLOC_FAILED ? ErrorKind::out_of_memory
                                                       : ErrorKind::failed,
              "cuSOLVER's " + function + " gave status " + std::to_string(status));
}

/// A worker has one GPU, and the handle lasts as long as it does.
cusolverDnHandle_t handle() {
  static auto* const made = [] {
    cusolverDnHandle_t fresh = nullptr;
    WG_SOLVER(Create, &fresh);
    return fresh;
  }();
  return made;
}

cusolverDnParams_t defaults() {
  static auto* const made = [] {
    cusolverDnParams_t fresh = nullptr;
    WG_SOLVER(CreateParams, &fresh);
    return fresh;
  }();
  return made;
}

template <class T>
__global__ void copy_tall(Svd svd, const void* a, T* tall) {
  for (int64_t i = thread_in_grid(); i < int64_t{svd.rows} * svd.width; i += threads_in_grid())
    tall[i] = tall_entry(svd, a, i);
}

__global__ void copy_by_rows(const float* columns, int64_t rows, int rank, float* result) {
  for (int64_t i = thread_in_grid(); i < rows * rank; i += threads_in_grid())
    result[i] = columns[i % rank * rows + i / rank];
}

class Randomised {
 public:
  explicit Randomised(const Svd& svd) : svd_(svd) {
    size_t host_bytes = 0;
    call_with(nullptr, [&](auto... arguments) {
      WG_SOLVER(Xgesvdr_bufferSize, arguments..., &device_bytes_, &host_bytes);
    });
    host_.resize(host_bytes);
  }

  [[nodiscard]] int64_t workspace_bytes() const {
    return 4 * place(kEnd) + static_cast<int64_t>(device_bytes_);
  }

  void operator()(const Call& call) {
    auto* memory = static_cast<float*>(call.context.workspace);
    cudaStream_t stream = call.context.stream;
    WG_SOLVER(SetStream, handle(), stream);
    launch_in_order(copy_tall<float>, striding_grid(place(kS)), stream, svd_, call.inputs[0].data,
                    memory);
    call_with(memory, [&](auto... arguments) {
      WG_SOLVER(Xgesvdr, arguments..., memory + place(kEnd), device_bytes_, host_.data(),
                host_.size(), reinterpret_cast<int*>(memory + place(kInfo)));
    });
    const auto copy = [&](Part part, int output) {
      const Tensor& to = call.outputs[output];
      launch_in_order(copy_by_rows, striding_grid(to.count()), stream, memory + place(part),
                      to.rows(), svd_.rank, to.as<float>());
    };
    const bool is_transposed = svd_.rows < svd_.width;
    copy(kLeft, is_transposed ? 2 : 0);
    copy(kS, 1);
    copy(kRight, is_transposed ? 0 : 2);
  }

 private:
  enum Part { kA, kS, kLeft, kRight, kInfo, kEnd };

  /// In floats. Each part has the room of a whole matrix, as a full SVD would need.
  [[nodiscard]] int64_t place(Part part) const {
    return part * round_up(int64_t{svd_.rows} * svd_.width, 64);
  }

  template <class Function>
  void call_with(float* memory, const Function& function) const {
    const auto at = [&](Part part) { return memory != nullptr ? memory + place(part) : nullptr; };
    const int64_t m = svd_.longer();
    const int64_t n = svd_.shorter();
    function(handle(), defaults(), 'S', 'S', m, n, svd_.rank, svd_.columns - svd_.rank, svd_.steps,
             CUDA_R_32F, at(kA), m, CUDA_R_32F, at(kS), CUDA_R_32F, at(kLeft), m, CUDA_R_32F,
             at(kRight), n, CUDA_R_32F);
  }

  Svd svd_;
  size_t device_bytes_ = 0;
  std::vector<std::byte> host_;
};

}  // namespace

void find_spectrum(const Svd& svd, const void* a, double* values, cudaStream_t stream) {
  const int m = svd.longer();
  const int n = svd.shorter();
  const int64_t count = int64_t{m} * n;
  int work = 0;
  WG_SOLVER(SetStream, handle(), stream);
  WG_SOLVER(Dgesvd_bufferSize, handle(), m, n, &work);
  const DeviceBuffer buffer((round_up(count, 32) + work + 1) * int64_t{sizeof(double)});
  auto* tall = reinterpret_cast<double*>(buffer.data());
  double* scratch = tall + round_up(count, 32);
  auto* info = reinterpret_cast<int*>(scratch + work);
  launch_in_order(copy_tall<double>, striding_grid(count), stream, svd, a, tall);
  WG_SOLVER(Dgesvd, handle(), 'N', 'N', m, n, tall, m, values, nullptr, m, nullptr, n, scratch,
            work, nullptr, info);
  int unconverged = 0;
  check(cudaMemcpyAsync(&unconverged, info, sizeof unconverged, cudaMemcpyDefault, stream),
        "waiting for cuSOLVER");
  check(cudaStreamSynchronize(stream), "waiting for cuSOLVER");
  if (unconverged != 0) throw Error(ErrorKind::failed, "cuSOLVER's full SVD did not converge");
}

Kernel cusolver_kernel(const Svd& svd) {
  const auto solver = std::make_shared<Randomised>(svd);
  return {.launch = [solver](const Call& call) { (*solver)(call); },
          .workspace_bytes = solver->workspace_bytes(),
          .uses_pdl = false,
          .notes = {"gesvdr, with a copy of A, which it destroys"}};
}

}  // namespace warpgauge::ternary

#else

namespace warpgauge::ternary {

constexpr const char* kMissing =
    "this build has no cuSOLVER, which checks an SVD; run `tools/setup svd`, and build again";

void find_spectrum(const Svd& /*svd*/, const void* /*a*/, double* /*values*/,
                   cudaStream_t /*stream*/) {
  throw unsupported_error(kMissing);
}

Kernel cusolver_kernel(const Svd& /*svd*/) { throw unsupported_error(kMissing); }

}  // namespace warpgauge::ternary

#endif
