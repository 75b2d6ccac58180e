#include "run/run_stamp.hpp"

#include <fmt/chrono.h>

#include <random>

#include "core/json.hpp"
#include "core/version.hpp"

namespace warpgauge {

RunInfo stamped(RunInfo run, const DeviceInfo& device) {
  const std::tm now = fmt::gmtime(std::time(nullptr));
  run.id = fmt::format("{:%Y%m%d-%H%M%S}-{:08x}", now, std::random_device()());
  run.started = fmt::format("{:%Y-%m-%dT%H:%M:%S}Z", now);
  run.version = version();
  run.commit = commit();
  run.host = host_name();
  run.device = device;
  return run;
}

std::string rank_row(const RunInfo& run, const Rank& rank) {
  return dump_json({{"type", "rank"},
                    {"run", run.id},
                    {"launcher", rank.launcher},
                    {"job", rank.job},
                    {"rank", rank.number},
                    {"ranks", rank.count}});
}

}  // namespace warpgauge
