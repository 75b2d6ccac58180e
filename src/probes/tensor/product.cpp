#include "probes/tensor/product.hpp"

#include <cmath>
#include <functional>
#include <random>

#include "core/format.hpp"
#include "gpu/host/grid.hpp"
#include "probes/loops/ptx_types.hpp"

namespace warpgauge::tensor {
namespace {

using loops::bits_of;

/// Every group of four keeps its second and its fourth. In tf32, every pair keeps its second.
uint64_t metadata_for(const std::string& type) { return type == "tf32" ? 0xeeeeeeee : 0xdddddddd; }

int kept_columns(const Product& product) {
  return product.kind == Product::Kind::sparse ? product.k / 2 : product.k;
}

/// Packs `value(thread, element)` into registers, the first element lowest.
void pack(std::span<uint64_t> slots, const Product& product, int registers, const std::string& type,
          const std::function<double(int, int)>& value) {
  const int each = product.register_bits() / bits_of(type);
  for (int thread = 0; thread < kSlotThreads; ++thread) {
    for (int element = 0; element < registers * each; ++element) {
      slots[element / each * kSlotThreads + thread] |=
          loops::encode(type, value(thread % product.threads(), element))
          << element % each * bits_of(type);
    }
  }
}

void put_in_image(std::span<uint64_t> image, const std::string& type,
                  const std::vector<std::vector<double>>& rows) {
  for (int row = 0; row < std::ssize(rows); ++row) {
    for (int k = 0; k < std::ssize(rows[row]); ++k) {
      const int bit_in_row = k * bits_of(type);
      const int bit =
          8 * (row / 8 * kCoreAlongRowsBytes + bit_in_row / 128 * kCoreAlongKBytes + row % 8 * 16) +
          bit_in_row % 128;
      image[bit / 64] |= loops::encode(type, rows[row][k]) << bit % 64;
    }
  }
}

double draw(std::mt19937_64& random, const std::string& type, Operands::Data data) {
  if (data == Operands::Data::zeros) return 0;
  if (type == "b1") return static_cast<double>(random() % 2);
  if (data == Operands::Data::exact)
    return static_cast<double>(random() % 5) - (type.starts_with('u') ? 0 : 2);
  return loops::is_floating(type) ? std::ldexp(static_cast<double>(random() >> 11U), -52) - 1
                                  : static_cast<double>(random() % 256);
}

}  // namespace

int Product::a_registers() const {
  return m * copies() * kept_columns(*this) * bits_of(type) / register_bits() / threads();
}
int Product::b_registers() const {
  return is_group() ? 0 : n * copies() * k * bits_of(type) / register_bits() / threads();
}
int Product::d_registers() const {
  return m * n * copies() * bits_of(sum) / register_bits() / threads();
}

Operands::Operands(Product product, Data data, uint64_t seed) : product_(std::move(product)) {
  std::mt19937_64 random(seed);
  const auto matrix = [&](int rows, int columns, const std::string& type) {
    Matrix values(rows, std::vector<double>(columns));
    for (std::vector<double>& row : values) {
      for (double& value : row) value = draw(random, type, data);
    }
    return values;
  };
  const int rows = product_.m * product_.copies();
  const int columns = product_.n * product_.copies();
  a_ = matrix(rows, kept_columns(product_), product_.type);
  b_ = matrix(columns, product_.k, product_.type);
  d_ = matrix(rows, columns, product_.sum);
}

// The layouts of the PTX manual follow one rule. Four neighbouring lanes share a row, each register
// holds a run of it, and registers take turns between a row and the one eight below.

Operands::Place Operands::place_in_b(int thread, int element) const {
  if (product_.copies() > 1) return {thread / 4 % 4 * 8 + thread / 16 * 4 + thread % 4, element};
  const int run = product_.register_bits() / bits_of(product_.type);
  return {thread % kWarpSize / 4, (element / run * 4 + thread % 4) * run + element % run};
}

Operands::Place Operands::place_in_a(int thread, int element) const {
  if (product_.m == 8) return place_in_b(thread, element);
  const int run = product_.register_bits() / bits_of(product_.type);
  const int held = element / run;
  const Place upper = place_in_b(thread, held / 2 * run + element % run);
  return {thread / kWarpSize * 16 + held % 2 * 8 + upper.row, upper.column};
}

Operands::Place Operands::place_in_d(int thread, int element) const {
  if (product_.copies() > 1) {
    const int corner = thread / 4 % 4 * 8;
    if (product_.sum == "f16") return {place_in_b(thread, 0).row, corner + element};
    return {corner + thread / 16 * 4 + (thread & 1) + (element & 2),
            corner + (element & 5) + (thread & 2)};
  }
  return {thread / kWarpSize * 16 + element / 2 % 2 * 8 + thread % kWarpSize / 4,
          element / 4 * 8 + thread % 4 * 2 + element % 2};
}

int Operands::dense_column(int kept) const {
  if (product_.kind != Product::Kind::sparse) return kept;
  // Values of four bits are kept or dropped in pairs.
  return bits_of(product_.type) == 4 ? kept / 2 * 4 + 2 + kept % 2 : 2 * kept + 1;
}

double Operands::expected(Place place, int times) const {
  double total = 0;
  for (int kept = 0; kept < kept_columns(product_); ++kept) {
    const double a = a_[place.row][kept];
    const double b = b_[place.column][dense_column(kept)];
    total += product_.operation == "xor" ? std::abs(a - b) : a * b;
  }
  return d_[place.row][place.column] + times * total;
}

std::vector<uint64_t> Operands::slots() const {
  std::vector<uint64_t> all(kImage * kSlotThreads + kImageBytes / 8);
  const auto from = [&](size_t first_register) {
    return std::span(all).subspan(first_register * kSlotThreads);
  };
  const auto at = [](const Matrix& matrix, Place place) { return matrix[place.row][place.column]; };
  pack(from(kFirstA), product_, product_.a_registers(), product_.type,
       [&](int thread, int element) { return at(a_, place_in_a(thread, element)); });
  pack(from(kFirstB), product_, product_.b_registers(), product_.type,
       [&](int thread, int element) { return at(b_, place_in_b(thread, element)); });
  std::ranges::copy(expected_slots(0), from(kFirstD).begin());
  std::ranges::fill(from(kMetadata).first(kSlotThreads), metadata_for(product_.type));
  if (product_.is_group()) {
    put_in_image(from(kImage), product_.type, a_);
    put_in_image(from(kImage).subspan(kImageOfBBytes / 8), product_.type, b_);
  }
  return all;
}

std::vector<uint64_t> Operands::expected_slots(int times) const {
  std::vector<uint64_t> slots(size_t{kSlotThreads} * product_.d_registers());
  pack(slots, product_, product_.d_registers(), product_.sum,
       [&](int thread, int element) { return expected(place_in_d(thread, element), times); });
  return slots;
}

std::optional<std::string> Operands::flaw_in(std::span<const uint64_t> d_slots, int times) const {
  const int bits = bits_of(product_.sum);
  const int each = product_.register_bits() / bits;
  for (int thread = 0; thread < product_.threads(); ++thread) {
    for (int element = 0; element < product_.d_registers() * each; ++element) {
      const Place place = place_in_d(thread, element);
      const double found = loops::decode(
          product_.sum, d_slots[element / each * kSlotThreads + thread] >> element % each * bits);
      if (const double wanted = expected(place, times); found != wanted)
        return fmt::format("D[{}, {}] is {}, and not {}", place.row, place.column, found, wanted);
    }
  }
  return std::nullopt;
}

}  // namespace warpgauge::tensor
