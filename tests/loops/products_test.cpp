// The operands of matrix instructions, against the layouts of the PTX manual.

#include <set>

#include "probes/loops/ptx_types.hpp"
#include "probes/tensor/product_loop.hpp"
#include "probes/tensor/products.hpp"
#include "support/helpers.hpp"

namespace warpgauge::tensor {
namespace {

using ::testing::HasSubstr;
using ::testing::Optional;

std::vector<Product> all_products() {
  std::vector<Product> products = warp_products();
  for (const std::string& types : group_types()) products.push_back(group_product(types, 32, true));
  return products;
}

TEST(Products, HaveNamesOfTheirOwn) {
  std::set<std::string> names;
  for (const Product& product : all_products())
    EXPECT_TRUE(names.insert(name_of(product)).second) << name_of(product);
}

TEST(Products, AreCheckedToTheLastElementAndTheLastStep) {
  for (const Product& product : all_products()) {
    SCOPED_TRACE(name_of(product));
    const Operands operands(product, Operands::Data::exact, 1);
    std::vector<uint64_t> slots = operands.expected_slots(8);
    EXPECT_EQ(operands.flaw_in(slots, 8), std::nullopt);
    EXPECT_NE(operands.flaw_in(slots, 7), std::nullopt);
    slots[slots.size() - kSlotThreads + product.threads() - 1] ^= uint64_t{1}
                                                                  << (product.register_bits() - 2U);
    EXPECT_THAT(operands.flaw_in(slots, 8), Optional(HasSubstr(", and not ")));
  }
}

/// The product is done here as a card would do it, from the registers alone.
TEST(Products, LieInRegistersAsTheManualSaysForM16N8K16) {
  const Product product{"f16", "f32", 16, 8, 16};
  const Operands operands(product, Operands::Data::exact, 2);
  const std::vector<uint64_t> slots = operands.slots();
  const auto half = [&](int slot, int lane, int k) {
    return loops::decode("f16", slots[slot * kSlotThreads + lane] >> (k % 2 * 16U));
  };
  std::vector<uint64_t> d(size_t{4} * kSlotThreads);
  for (int row = 0; row < 16; ++row) {
    for (int column = 0; column < 8; ++column) {
      const int place = (row / 8 * 2 + column % 2) * kSlotThreads + row % 8 * 4 + column / 2;
      double total = loops::decode("f32", slots[kFirstD * kSlotThreads + place]);
      for (int k = 0; k < 16; ++k) {
        total += half(kFirstA + k / 8 * 2 + row / 8, row % 8 * 4 + k % 8 / 2, k) *
                 half(kFirstB + k / 8, column * 4 + k % 8 / 2, k);
      }
      d[place] = loops::encode("f32", total);
    }
  }
  EXPECT_EQ(operands.flaw_in(d, 1), std::nullopt);
}

}  // namespace
}  // namespace warpgauge::tensor
