#pragma once

// The products of one case of quant/mmvq, and where their data lies.

#include <cstdint>
#include <string>
#include <vector>

#include "kernels/quant/formats.hpp"
#include "measure/spec/benchmark.hpp"

namespace warpgauge::quant {

constexpr const char* kToken = "token";
constexpr const char* kMixed = "mixed";

/// One matrix times a batch of vectors. Its result is [batch, rows].
struct Product {
  Format format;
  int rows;
  int width;
  int input;           ///< The tensor that holds its weights.
  int64_t weights_at;  ///< In bytes.
  int64_t y_at;        ///< In elements of the output.

  [[nodiscard]] constexpr int64_t row_bytes() const { return bytes_of(format, width); }
  [[nodiscard]] const uint8_t* weights(const Call& call) const {
    return call.inputs[input].as<const uint8_t>() + weights_at;
  }
  [[nodiscard]] float* y(const Call& call) const { return call.outputs[0].as<float>() + y_at; }
};

/// Products that share their vectors. It waits for all of the stage before.
struct Stage {
  std::vector<Product> products;
  int64_t x_at = -1;  ///< The result that it takes, in elements of the output. The first takes x.

  [[nodiscard]] int width() const { return products.front().width; }
  [[nodiscard]] const float* x(const Call& call) const {
    return x_at < 0 ? call.inputs[0].as<float>() : call.outputs[0].as<float>() + x_at;
  }
};

/// All the weights of one format make one input. The first input is x.
struct WeightTensor {
  Format format;
  int64_t size_bytes = 0;
};

struct Chain {
  int batch = 1;
  std::vector<Stage> stages;
  std::vector<WeightTensor> tensors;
  int64_t outputs = 0;

  [[nodiscard]] int widest() const;
  [[nodiscard]] int64_t products() const;
  [[nodiscard]] int64_t weight_bytes() const;
};

std::vector<Parameter> chain_parameters();

/// Spells the format one way, and keeps only the parameters that the case uses.
void resolve_chain(Params& params);

/// Throws a usage error if the parameters do not go together.
Chain chain_of(const Params& params);

/// The value of the parameter `types`, from each matrix's type in each layer.
std::string types_text(const std::vector<std::vector<std::string>>& by_matrix);

std::vector<std::string> matrix_names();

}  // namespace warpgauge::quant
