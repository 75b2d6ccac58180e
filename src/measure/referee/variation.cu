#include "measure/inputs/generator.cuh"
#include "measure/referee/elements.cuh"
#include "measure/referee/fold.cuh"
#include "measure/referee/variation.hpp"

namespace warpgauge {
namespace {

/// From 0 to 1.
WG_HOST_DEVICE double uniform(uint64_t key, uint64_t counter) {
  return static_cast<double>(random_bits(key, counter) >> 11U) * 0x1p-53;
}

WG_HOST_DEVICE void store_bits(void* data, DType dtype, int64_t offset, uint64_t bits) {
  switch (size_of(dtype)) {
    case 1: static_cast<uint8_t*>(data)[offset] = static_cast<uint8_t>(bits); break;
    case 2: static_cast<uint16_t*>(data)[offset] = static_cast<uint16_t>(bits); break;
    case 4: static_cast<uint32_t*>(data)[offset] = static_cast<uint32_t>(bits); break;
    default: static_cast<uint64_t*>(data)[offset] = bits;
  }
}

int64_t first_extent_above_one(const Tensor& tensor) {
  for (const int64_t extent : tensor.shape()) {
    if (extent > 1) return extent;
  }
  return 1;
}

/// Whether its elements fill their memory, in any order of the dimensions.
bool has_no_gaps(const Tensor& tensor) {
  int64_t reach = 1;
  for (int d = 0; d < tensor.rank; ++d) reach += (tensor.extents.at(d) - 1) * tensor.strides.at(d);
  return reach == tensor.count();
}

}  // namespace

void write_varied(const Place& place, const Tensor& given, const ValueRange& range,
                  Variation variation, uint64_t key, int input, void* to) {
  const int64_t count = given.count();
  if (count == 0) return;
  const uint64_t own_key = random_bits(key, input + 1);
  const bool reorders = variation == Variation::reorder;
  const bool is_flat = reorders ? given.is_dense() : has_no_gaps(given);
  const int64_t slices = reorders ? first_extent_above_one(given) : count;
  const int64_t slice_size = count / slices;
  const Permutation order(reorders ? key : own_key, slices);
  const bool scales = !reorders && variation != Variation::resample;
  const double anchor = range.least < range.most ? std::clamp(0.0, range.least, range.most) : 0;
  for_each_index(place, count, [=] WG_HOST_DEVICE(int64_t i) {
    int64_t from = i;
    if (variation == Variation::shuffle) from = order.at(i);
    if (reorders) from = order.at(i / slice_size) * slice_size + i % slice_size;
    if (variation == Variation::resample)
      from = static_cast<int64_t>(random_bits(own_key, i) % count);
    const int64_t source = is_flat ? from : offset_of(given, from);
    const int64_t target = is_flat ? i : offset_of(given, i);
    const double value = element(given, source);
    if (scales && !is_special(value, given.dtype)) {
      const double factor = 0.85 + 0.1 * uniform(own_key, variation == Variation::jitter ? i : 0);
      write_element(to, given.dtype, target, anchor + factor * (value - anchor));
    } else {
      store_bits(to, given.dtype, target, bits_at(given, source));
    }
  });
}

void write_perturbed(const Place& place, const Tensor& values, const Perturbation& by,
                     const Tensor& to) {
  const uint64_t key = random_bits(by.key, 0);
  for_each_index(place, values.count(), [=] WG_HOST_DEVICE(int64_t i) {
    double value = element(values, i);
    const double size = fabs(value);
    if (std::isfinite(value) && (size > by.largest_whole || value != rint(value))) {
      const double error = (by.relative * size + fmin(by.subnormal, size) + by.absolute) *
                           by.amplification * (2 * uniform(key, i) - 1);
      // No rounding takes a probability or a cosine past 1.
      value += size <= 1 && fabs(value + error) >= 1 ? -error : error;
    }
    write_element(to.data, to.dtype, i, value);
  });
}

}  // namespace warpgauge
