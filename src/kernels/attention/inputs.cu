#include "kernels/attention/inputs.hpp"

#include "gpu/device/divisor.cuh"
#include "measure/inputs/own_generator.cuh"

namespace warpgauge::attention {
namespace {

struct DrawnLengths {
  Lengths lengths;
  bool as_offsets;
  int64_t total;

  WG_HOST_DEVICE double operator()(const InputGenerator& /*from*/, int64_t i) const {
    return static_cast<double>(as_offsets ? std::min(lengths.total_before(i), total)
                                          : lengths.of(i));
  }
};

struct DrawnPages {
  Permutation order;
  int64_t pages;

  explicit DrawnPages(int64_t count) : order(scramble(count), count), pages(count) {}

  WG_HOST_DEVICE double operator()(const InputGenerator& /*from*/, int64_t i) const {
    return static_cast<double>(order.at(i % pages));
  }
};

struct DrawnValues {
  static constexpr int64_t kLargeColumns = 8;
  static constexpr float kLarge = 128;  ///< fp8 still holds the largest that is drawn.

  DecodeCase decode;
  DrawnPages table{decode.pages};
  Divisor width{decode.head_dim};

  [[nodiscard]] WG_HOST_DEVICE bool is_at_an_end(int64_t token) const {
    const int64_t entry = table.order.place_of(token / decode.page_size);
    const int64_t sequence = entry / decode.table_width;
    if (sequence >= decode.batch) return false;
    const int64_t left = decode.keys.of(sequence) - entry % decode.table_width * decode.page_size -
                         token % decode.page_size;
    return left == 0 || left == 1 || left == decode.window || left == decode.window + 1;
  }

  WG_HOST_DEVICE double operator()(const InputGenerator& from, int64_t i) const {
    const auto [row, column] = width.divide(i);
    const bool is_large = column < kLargeColumns && is_at_an_end(row / decode.kv_heads);
    return round_to(from.dtype, near_normal(random_bits(from.key, i)) * (is_large ? kLarge : 1));
  }
};

}  // namespace

OwnGenerator draw_lengths(const Lengths& lengths) {
  return own_generator(DrawnLengths{lengths, false, 0});
}

OwnGenerator draw_offsets(const Lengths& lengths, int64_t total) {
  return own_generator(DrawnLengths{lengths, true, total});
}

OwnGenerator draw_page_table(const DecodeCase& decode) {
  return own_generator(DrawnPages(decode.pages));
}

OwnGenerator draw_values(const DecodeCase& decode) { return own_generator(DrawnValues{decode}); }

}  // namespace warpgauge::attention
