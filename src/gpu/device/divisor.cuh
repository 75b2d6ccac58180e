#pragma once

#include <bit>
#include <cstdint>

namespace warpgauge {

/// Division by a number known at launch, as a multiplication: the GPU has no integer divider.
/// Exact for every dividend from 0 to 2^63 - 1.
class Divisor {
 public:
  template <class Index>
  struct Result {
    Index quotient;
    Index remainder;
  };

  Divisor() : Divisor(1) {}

  /// A divisor of 0 counts as 1, since a launch over nothing divides nothing.
  explicit Divisor(int64_t divisor)
      : divisor_(divisor > 0 ? divisor : 1),
        shift_(static_cast<int>(std::bit_width(static_cast<uint64_t>(divisor_ - 1)))),
        multiplier_(static_cast<uint64_t>(((__uint128_t{1} << (63 + shift_)) - 1) / divisor_) + 1),
        short_multiplier_(static_cast<uint32_t>(((multiplier_ - 1) >> 32U) + 1)) {}

  [[nodiscard]] __host__ __device__ int64_t value() const { return divisor_; }

  [[nodiscard]] __host__ __device__ Result<int64_t> divide(int64_t dividend) const {
    const uint64_t doubled = static_cast<uint64_t>(dividend) << 1U;
#ifdef __CUDA_ARCH__
    const uint64_t high = __umul64hi(doubled, multiplier_);
#else
    const auto high = static_cast<uint64_t>(__uint128_t{doubled} * multiplier_ >> 64U);
#endif
    const auto quotient = static_cast<int64_t>(high >> shift_);
    return {quotient, dividend - quotient * divisor_};
  }

  /// The same in a quarter of the instructions, for a dividend below 2^31.
  [[nodiscard]] __host__ __device__ Result<uint32_t> divide(uint32_t dividend) const {
    const auto quotient =
        static_cast<uint32_t>(uint64_t{dividend << 1U} * short_multiplier_ >> 32U >> shift_);
    return {quotient, dividend - quotient * static_cast<uint32_t>(divisor_)};
  }

 private:
  int64_t divisor_;
  int shift_;
  uint64_t multiplier_;
  uint32_t short_multiplier_;
};

}  // namespace warpgauge
