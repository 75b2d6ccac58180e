#include "core/ceiling_rows.hpp"

namespace warpgauge {

bool sets_ceiling(const Result& row, int64_t l2_bytes) {
  constexpr double kCachesOfData = 8;
  if (row.status != Status::ok || row.timing != "steady") return false;
  if (row.benchmark != kDramBenchmark) return row.benchmark == kFmaBenchmark;
  const double bytes = row.find_metric(metric::kReadBytes).value_or(0) +
                       row.find_metric(metric::kWrittenBytes).value_or(0);
  return bytes > kCachesOfData * static_cast<double>(l2_bytes);
}

}  // namespace warpgauge
