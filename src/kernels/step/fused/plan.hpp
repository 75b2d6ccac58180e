#pragma once

// A decode step as jobs of the persistent kernel (kernels/quant/ptx/kernel.cuh).
//
// The values that lead to state i + 1 of kStates have the tag i + 1, and so has state i itself. One
// place for each kind of value is enough, since every half of a layer waits for all of the last.
//
// A norm costs no stage. Whoever finishes 32 elements of a state publishes them times the norm's
// weights, with their sum of squares, and the next products are multiplied by the norm's factor.

#include <array>

#include "kernels/quant/ptx/schedule.hpp"
#include "kernels/step/step.hpp"

namespace warpgauge::step::fused {

enum Role : uint8_t {
  kEmbed,
  kProject,  ///< q, k or v, which starts at row `at` of the three.
  kAttend,   ///< Its strips are shares of the keys. `at` is 1 in a layer with a window.
  kMerge,    ///< Of the shares. `at` is the same.
  kAdd,      ///< o or down, and the residual.
  kUpdate,   ///< The same where a norm comes between the two,
  kNormAndAdd,
  kRoute,  ///< Its strips are the experts.
  /// Where these and down are of experts, `count` is the strips of one, or for down its units.
  kGate,
  kUp,
  kHead,
};

/// The query heads that attend together, as the columns of an mma.
constexpr int kHeadsAtOnce = 8;
constexpr int kMostRoundKeys = 64;
constexpr int kMostExperts = 256;
constexpr int kMostChoices = 32;  ///< Of one token.

/// A round of attention takes one piece of keys and one of values.
constexpr int round_keys(int head_dim) { return head_dim > 128 ? 32 : kMostRoundKeys; }

/// How the visible keys of a sequence are shared out.
struct KeyShares {
  int first_key;
  int rounds;
  int shares;
};

/// Offsets in the exchange, in bytes. Each array has the vectors one after another.
struct Exchange {
  // Packets of activations.
  int32_t normed;
  int32_t attended;
  int32_t gated;
  // Words. A sum of squares is that of 32 elements.
  int32_t state;
  int32_t state_squares;
  int32_t update;
  int32_t update_squares;
  int32_t qkv;
  int32_t gate;
  int32_t router;
  int32_t choices;  ///< Their weights.
  /// Packets [shares, batch, heads, head_dim / 2]: two elements of a share's attention, and the
  /// log2 of its total weight.
  int32_t shares;
};

struct Plan : quant::ptx::Schedule {
  Exchange exchange{};
  std::array<KeyShares, 2> keys{};  ///< Without the window, and with it.
};

/// Throws an unsupported error with the rule that the step breaks.
Plan make_plan(const Step& step, int blocks);

}  // namespace warpgauge::step::fused
