#pragma once

#include <array>
#include <string_view>

#include "models/model.hpp"

namespace warpgauge {

/// Every Matrix, in the order in which a token meets them.
inline constexpr std::array kMatrices{Matrix::q,    Matrix::k,  Matrix::v,    Matrix::o,
                                      Matrix::gate, Matrix::up, Matrix::down, Matrix::head};

/// As in `model --json`: "gate".
constexpr std::string_view matrix_name(Matrix matrix) {
  constexpr std::array kNames{"q", "k", "v", "o", "gate", "up", "down", "head"};
  static_assert(kNames.size() == kMatrices.size());
  return kNames.at(static_cast<size_t>(matrix));
}

}  // namespace warpgauge
