#include "gpu/host/module.hpp"

#include "gpu/host/check.hpp"

namespace warpgauge {

void Function::prefer_l1() const {
  check(cudaFuncSetAttribute(handle_, cudaFuncAttributePreferredSharedMemoryCarveout,
                             cudaSharedmemCarveoutMaxL1),
        "asking for the largest L1");
}

Module::Module(const void* cubin) {
  cudaLibrary_t library = nullptr;
  check(cudaLibraryLoadData(&library, cubin, nullptr, nullptr, 0, nullptr, nullptr, 0),
        "loading a cubin");
  library_.reset(library);
}

Function Module::function(const std::string& name) const {
  cudaKernel_t kernel = nullptr;
  check(cudaLibraryGetKernel(&kernel, library_.get(), name.c_str()), "looking for " + name);
  // This makes the driver load it now, and not at a launch that may be behind a gate.
  cudaFuncAttributes attributes{};
  check(cudaFuncGetAttributes(&attributes, kernel), "loading " + name);
  return Function(kernel);
}

std::byte* Module::variable(const std::string& name) const {
  void* address = nullptr;
  check(cudaLibraryGetGlobal(&address, nullptr, library_.get(), name.c_str()),
        "looking for " + name);
  return static_cast<std::byte*>(address);
}

}  // namespace warpgauge
