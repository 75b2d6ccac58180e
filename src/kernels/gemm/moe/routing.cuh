#pragma once

// Which experts the tokens go to. The pattern follows from the case alone, and so do the bytes that
// it reads. An input's key only renames the experts.

#include <algorithm>
#include <vector>

#include "kernels/gemm/layers.hpp"
#include "measure/inputs/generator.cuh"

namespace warpgauge::gemm::moe {

class Routing {
 public:
  /// Skewed routing sends half of each token's choices to a 16th of the experts, and none to the
  /// last quarter, as far as top_k allows.
  Routing(const Experts& layer, bool is_skewed)
      : layer_(layer),
        hot_choices_(is_skewed ? (layer.top_k + 1) / 2 : 0),
        hot_(is_skewed ? std::max(hot_choices_, layer.experts / 16) : 0),
        others_(is_skewed ? std::max(layer.top_k - hot_choices_, layer.experts * 3 / 4 - hot_)
                          : layer.experts) {}

  /// Element `slot` of ids.
  WG_HOST_DEVICE double operator()(const InputGenerator& from, int64_t slot) const {
    return static_cast<double>(Permutation(from.key, layer_.experts).at(pattern(slot)));
  }

  /// The experts that get a token.
  [[nodiscard]] int64_t active() const {
    const int64_t reachable = hot_ + (layer_.top_k > hot_choices_ ? others_ : 0);
    std::vector<bool> seen(layer_.experts);
    int64_t count = 0;
    for (int64_t slot = 0; slot / layer_.top_k < layer_.tokens && count < reachable; ++slot) {
      const int64_t expert = pattern(slot);
      if (!seen[expert]) ++count;
      seen[expert] = true;
    }
    return count;
  }

 private:
  [[nodiscard]] WG_HOST_DEVICE int64_t pattern(int64_t slot) const {
    const uint64_t key = random_bits(0, slot / layer_.top_k + 1);
    const int64_t choice = slot % layer_.top_k;
    return choice < hot_choices_ ? Permutation(key, hot_).at(choice)
                                 : hot_ + Permutation(key, others_).at(choice - hot_choices_);
  }

  Experts layer_;
  int64_t hot_choices_;
  int64_t hot_;
  int64_t others_;
};

}  // namespace warpgauge::gemm::moe
