#pragma once

// One matrix instruction, D = A B + D, and where its operands lie in registers and shared memory.

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace warpgauge::tensor {

struct Product {
  enum class Kind { dense, sparse, group_from_registers, group_from_shared };

  std::string type;  ///< Of A and B.
  std::string sum;   ///< The type of D.
  int m = 16;
  int n = 8;
  int k = 16;
  std::string expected;  ///< As in loops::Loop.
  int oldest_arch = 80;
  Kind kind = Kind::dense;
  std::string operation = "and";  ///< For single bits: it takes the place of the multiplication.

  [[nodiscard]] bool is_group() const {
    return kind == Kind::group_from_registers || kind == Kind::group_from_shared;
  }
  [[nodiscard]] int threads() const { return is_group() ? 128 : 32; }
  [[nodiscard]] int register_bits() const { return type == "f64" ? 64 : 32; }

  /// Volta's shape, in which each of four groups of lanes has a product of its own.
  [[nodiscard]] int copies() const { return type == "f16" && m == 8 ? 4 : 1; }

  /// Two for each multiplication. Those that sparsity skips count, as they do in datasheets.
  [[nodiscard]] double operations() const { return 2.0 * m * n * k * copies(); }

  /// For each thread.
  [[nodiscard]] int a_registers() const;
  [[nodiscard]] int b_registers() const;
  [[nodiscard]] int d_registers() const;
};

/// Memory holds a slot of 8 bytes for each register of each of kSlotThreads threads.
constexpr int kSlotThreads = 128;
constexpr int kFirstA = 0;
constexpr int kFirstB = 8;
constexpr int kMetadata = 16;
constexpr int kFirstD = 17;
/// After the registers comes the image of shared memory: A, and then B.
constexpr int kImage = kFirstD + 128;
constexpr int kImageBytes = (64 + 256) * 32;
constexpr int kImageOfBBytes = 64 * 32;
/// The image is made of core matrices, each 8 rows of 16 bytes. These are the steps between them.
constexpr int kCoreAlongKBytes = 128;
constexpr int kCoreAlongRowsBytes = 256;

class Operands {
 public:
  enum class Data {
    exact,  ///< Small whole numbers, whose sums have no rounding in any type.
    random,
    zeros,
  };

  Operands(Product product, Data data, uint64_t seed);

  [[nodiscard]] std::vector<uint64_t> slots() const;

  /// What is wrong with D's registers after A B was added so many times.
  [[nodiscard]] std::optional<std::string> flaw_in(std::span<const uint64_t> d_slots,
                                                   int times) const;

  /// D's registers as they should then be.
  [[nodiscard]] std::vector<uint64_t> expected_slots(int times) const;

 private:
  struct Place {
    int row;
    int column;
  };

  [[nodiscard]] Place place_in_a(int thread, int element) const;
  [[nodiscard]] Place place_in_b(int thread, int element) const;  ///< Of its transpose.
  [[nodiscard]] Place place_in_d(int thread, int element) const;
  [[nodiscard]] int dense_column(int kept) const;
  [[nodiscard]] double expected(Place place, int times) const;

  Product product_;
  using Matrix = std::vector<std::vector<double>>;
  Matrix a_;  ///< If sparse, only what is kept.
  Matrix b_;  ///< Transposed.
  Matrix d_;
};

}  // namespace warpgauge::tensor
