#include "kernels/quant/ptx/schedule.hpp"

#include <algorithm>
#include <utility>

#include "core/error.hpp"
#include "core/format.hpp"
#include "core/numbers.hpp"

namespace warpgauge::quant::ptx {

void Schedule::add_product(const Job& job, const SourceMatrix& matrix) {
  add_product(job, matrix.rows, matrix.width, {&matrix, 1});
}

void Schedule::add_product(Job job, int64_t rows, int64_t width,
                           std::span<const SourceMatrix> sources) {
  const SourceMatrix& matrix = sources.front();
  if (matrix.rows % kStripRows != 0 || matrix.width % kUnitColumns != 0) {
    throw unsupported_error(fmt::format(
        "it repacks tiles of {}x{} and adds no padding, so it cannot take a matrix of {}x{}",
        kStripRows, kUnitColumns, matrix.rows, matrix.width));
  }
  job.format = matrix.format;
  job.strips = static_cast<int32_t>(rows / kStripRows);
  job.units = static_cast<int32_t>(width / kUnitColumns);
  job.first_block = static_cast<uint16_t>(strips % blocks);
  jobs.push_back(job);
  matrices.insert(matrices.end(), sources.begin(), sources.end());
  strips += job.strips;
}

int64_t Schedule::reserve(int64_t size_bytes) {
  constexpr int64_t kLineBytes = 128;
  const int64_t end = exchange_bytes + round_up(size_bytes, kLineBytes);
  if (end > 2 * kGiB) throw unsupported_error("its activations must be under 2 GiB");
  return std::exchange(exchange_bytes, end);
}

int64_t Schedule::weight_bytes() const {
  int64_t total = 0;
  for (const SourceMatrix& matrix : matrices) total = checked_add(total, matrix.size_bytes());
  return total;
}

int Schedule::other_bytes() const {
  return partial_bytes(batch) + static_cast<int>(jobs.size() * sizeof(Job));
}

int Schedule::slots(int spare_shared_bytes) const {
  const int count = std::min((spare_shared_bytes - other_bytes()) / kPieceBytes, kMostSlots);
  if (count < 2)
    throw unsupported_error("so many layers at this batch do not fit in the card's shared memory");
  return count;
}

}  // namespace warpgauge::quant::ptx
