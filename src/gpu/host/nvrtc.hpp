#pragma once

// NVIDIA's compiler as a library. It is loaded on first use, and needs no GPU.

#include <string>

namespace warpgauge {

/// "13.0". Throws an unsupported error if NVRTC is not installed.
std::string nvrtc_version();

/// For an architecture such as "sm_90a". If the source does not compile, it throws a usage error
/// with the compiler's message. Threads may call it at once.
std::string compile_cubin(const std::string& source, const std::string& arch);

}  // namespace warpgauge
