#pragma once

// The flags of `gemm` that have several names. The short ones are those of CUDA_Bench.

#include <string>
#include <vector>

namespace warpgauge::cli {

constexpr const char* kTypeFlag = "-M,--mulprecision,--dtype";
constexpr const char* kSumsFlag = "-A,--accprecision";
constexpr const char* kCudaCoresFlag = "-C,--cudacoresonly";
constexpr const char* kCublasFlag = "-B,--usecublas";
constexpr const char* kIterationsFlag = "-I,--iterations";
constexpr const char* kCornerFlag = "-R,--result";
constexpr const char* kStatisticsFlag = "-P,--profile";

/// The name under which one of those flags is among `words`. Any other flag has its own.
std::string typed_name(const std::string& flag, const std::vector<std::string>& words);

/// If `message` starts with a name of one of those flags and a colon, that becomes the typed name.
std::string with_typed_name(const std::string& message, const std::vector<std::string>& words);

}  // namespace warpgauge::cli
