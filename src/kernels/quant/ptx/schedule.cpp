#include "kernels/quant/ptx/schedule.hpp"

#include <algorithm>
#include <limits>

#include "core/error.hpp"
#include "core/format.hpp"

namespace warpgauge::quant::ptx {

Schedule make_schedule(const Chain& chain, int blocks, int spare_shared_bytes) {
  Schedule schedule;
  int64_t weights_at = 0;
  int64_t strips = 0;
  for (size_t i = 0; i < chain.stages.size(); ++i) {
    const auto waits_for = static_cast<uint32_t>(strips * chain.batch);
    for (const Product& product : chain.stages[i].products) {
      if (product.rows % kStripRows != 0 || product.width % kUnitColumns != 0) {
        throw unsupported_error(fmt::format(
            "it repacks tiles of {}x{} and adds no padding, so it cannot take a matrix of {}x{}",
            kStripRows, kUnitColumns, product.rows, product.width));
      }
      schedule.jobs.push_back({.weights_at = weights_at,
                               .y_at = product.y_at,
                               .strips = product.rows / kStripRows,
                               .units = product.width / kUnitColumns,
                               .first_block = static_cast<int32_t>(strips % blocks),
                               .waits_for = waits_for,
                               .format = product.format,
                               .side = static_cast<uint8_t>(i % 2),
                               .feeds_next_stage = i + 1 < chain.stages.size() &&
                                                   chain.stages[i + 1].x_at == product.y_at});
      weights_at += product.rows * product.row_bytes();
      strips += product.rows / kStripRows;
    }
    schedule.jobs.back().ends_stage = i + 1 < chain.stages.size();
  }
  const int other_bytes =
      partial_bytes(chain.batch) + static_cast<int>(schedule.jobs.size() * sizeof(Job));
  schedule.slots = std::min((spare_shared_bytes - other_bytes) / kPieceBytes, kMostSlots);
  if (schedule.slots < 2 || strips * chain.batch > std::numeric_limits<uint32_t>::max())
    throw unsupported_error("so many layers at this batch do not fit in the card's shared memory");
  schedule.shared_bytes = schedule.slots * kPieceBytes + other_bytes;
  return schedule;
}

}  // namespace warpgauge::quant::ptx
