#include "verdict/health/judge.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "core/ceiling_rows.hpp"
#include "core/datasheet.hpp"
#include "core/digits.hpp"
#include "core/format.hpp"
#include "core/health_rows.hpp"
#include "core/marks.hpp"
#include "core/text.hpp"
#include "verdict/health/baseboard.hpp"
#include "verdict/health/host_judge.hpp"

namespace warpgauge::health {
namespace {

using Rows = std::vector<const Result*>;

/// A heavy load meets the power limit on a healthy card.
constexpr std::array<std::pair<const char*, Grade>, 7> kThrottles{{
    {kPowerCap, Grade::pass},
    {"clock_setting", Grade::warn},
    {"sync_boost", Grade::warn},
    {"thermal", Grade::warn},
    {"hardware_slowdown", Grade::fail},
    {"hardware_thermal", Grade::fail},
    {"power_brake", Grade::fail},
}};

/// NVML may also report `hardware_slowdown` while the clock changes, as it does when a load begins.
/// Heat and the power brake have reasons of their own, which always fail.
constexpr double kLastingSlowdownPercent = 5;

/// Before generation 3, ten bits carry a byte.
double link_gbs(double generation, double lanes) {
  return lanes * (generation < 3 ? generation / 4 : std::exp2(generation - 3) * 128 / 130);
}

/// Gathers the evidence of one part, and keeps the worst grade.
class Part {
 public:
  explicit Part(std::string name) : finding_{std::move(name), Grade::absent} {}

  void add(Grade grade, const std::string& evidence) {
    finding_.grade = std::max(finding_.grade, grade);
    if (finding_.evidence.find(evidence) != std::string::npos) return;
    finding_.evidence += (finding_.evidence.empty() ? "" : "; ") + evidence;
  }

  void weigh(const std::string& figure, double percent, const std::string& what, Band band) {
    const Finding weighed = health::weigh(figure, percent, what, band);
    add(weighed.grade, weighed.evidence);
  }

  [[nodiscard]] const Finding& finding() const { return finding_; }

 private:
  Finding finding_;
};

class Judge {
 public:
  Judge(const Checkup& checkup, const Yardstick& yardstick, const Thresholds& thresholds)
      : checkup_(checkup),
        device_(checkup.run.device),
        shares_memory_(datasheet_peaks(device_).shares_host_memory),
        yardstick_(yardstick),
        limits_(thresholds) {}

  void dram(Part& part) const {
    for (const Result* row : measured(kDramBenchmark, part)) {
      weigh_rate(part, *row, row->params.text("mix") + " ", "GB/s", 1, limits_.dram,
                 limits_.dram_datasheet);
    }
  }

  void memory(Part& part) const {
    for (const Result* row : measured(kPattern, part)) {
      const double tested_bytes = row->find_metric(kTestedBytes).value_or(0);
      const auto all_bytes = static_cast<double>(device_.memory_bytes);
      // A host that shares the memory may use any amount of it.
      part.add(!shares_memory_ && tested_bytes < all_bytes / 2 ? Grade::warn : Grade::pass,
               fmt::format("no bad word in the {} that were {}, of {}", format_bytes(tested_bytes),
                           shares_memory_ ? "tested" : "free", format_bytes(all_bytes)));
    }
  }

  void tensor(Part& part) const {
    for (const Result* row : measured(kTensor, part)) {
      weigh_rate(part, *row, "fp16 ", "TFLOP/s", 1e3, limits_.tensor, limits_.tensor_datasheet);
      part.add(Grade::pass, "every sum was right");
    }
  }

  void sms(Part& part) const {
    for (const Result* row : measured(kTensor, part, Grade::untested)) {
      part.weigh(fmt::format("the slowest is SM {:.0f}", row->find_metric(kSlowestSm).value_or(0)),
                 row->find_metric(kSlowestRate).value_or(0), "the median's rate", limits_.sm);
      const double tested = row->find_metric(kTestedSms).value_or(0);
      part.add(tested < device_.sms ? Grade::untested : Grade::pass,
               fmt::format("{:.0f} of {} SMs ran", tested, device_.sms));
    }
  }

  void pcie(Part& part) const {
    const Rows rows = measured(kCopies, part);
    const auto best_generation = state(kBestGeneration);
    const auto best_lanes = state(kBestLanes);
    double generation = 0;
    double lanes = 0;
    for (const Result* row : rows) {
      generation = std::max(generation, row->find_metric("pcie_generation").value_or(0));
      lanes = std::max(lanes, row->find_metric("pcie_lanes").value_or(0));
    }
    if (rows.empty()) return;
    if (shares_memory_) return part.add(Grade::absent, "the GPU shares the host's memory");
    if (!best_generation || !best_lanes || lanes == 0)
      return part.add(Grade::untested, "NVML does not describe the link");
    // Beside a Grace CPU, NVML describes a link of one lane that carries no data.
    if (std::ranges::any_of(rows, [&](const Result* row) {
          return row->find_metric(metric::kBandwidth) > 2 * link_gbs(*best_generation, *best_lanes);
        })) {
      return part.add(Grade::absent, "copies outrun PCIe, and so take another link to the host");
    }
    const std::optional<double> slot = slot_lanes(*rows.front());
    const double full_lanes = std::max(lanes, std::min(*best_lanes, slot.value_or(lanes)));
    const double full_generation = std::max(
        generation,
        std::min(*best_generation,
                 link_at_site(*rows.front(), "pcie_generation").value_or(*best_generation)));
    const bool is_degraded = generation < full_generation || lanes < full_lanes;
    std::string text = fmt::format("generation {:.0f} x{:.0f}", generation, lanes);
    if (is_degraded)
      text += fmt::format(", and could be {:.0f} x{:.0f}", full_generation, full_lanes);
    part.add(is_degraded ? Grade::warn : Grade::pass, text);
    if (!slot && lanes < *best_lanes) {
      part.add(Grade::pass,
               fmt::format("the card has x{:.0f}, but the host does not show its slot, "
                           "so only --reference can judge the width",
                           *best_lanes));
    }
    const double full_gbs = link_gbs(full_generation, full_lanes);
    for (const Result* row : rows) {
      const auto rate = row->find_metric(metric::kBandwidth);
      if (!rate || row->params.text("direction") == "both") continue;
      const bool is_up = row->params.text("direction") == "to_device";
      part.weigh(fmt::format("{} GB/s to the {}", format_number(*rate), is_up ? "card" : "host"),
                 100 * *rate / full_gbs, "the full link", limits_.pcie);
    }
  }

  /// Reading DRAM lowers the clock of a healthy card only if it has as little power as a T4.
  void clocks(Part& part) const {
    const auto weigh = [&](const std::string& what, std::optional<double> mhz, double most_mhz) {
      if (!mhz || most_mhz <= 0) return part.add(Grade::untested, "NVML gives no clock");
      part.weigh(fmt::format("{} {} MHz", what, format_number(*mhz)), 100 * *mhz / most_mhz,
                 format_number(most_mhz), limits_.clock);
    };
    const Rows rows = measured(kDramBenchmark, part, Grade::untested);
    if (rows.empty()) return;
    const Result& best = *std::ranges::max(
        rows, {}, [](const Result* row) { return row->find_metric(metric::kClock); });
    weigh("SMs", best.find_metric(metric::kClock), expected_clock_mhz(device_, best));
    // NVML has no clock for the host's memory.
    if (!shares_memory_) weigh("memory", state(kMemoryClock), device_.memory_clock_mhz);
  }

  void throttling(Part& part) const {
    const Rows rows = measured(kTensor, part, Grade::untested);
    if (rows.empty()) return;
    if (!state(kHasThrottleReasons)) return part.add(Grade::untested, "NVML gives no reasons");
    if (!add_throttles(part, rows)) part.add(Grade::pass, "none");
    std::vector<std::string> figures;
    for (const auto& [name, unit] :
         {std::pair{metric::kClock, " MHz"}, {metric::kPower, " W"}, {kTemperature, " °C"}}) {
      if (const auto value = rows.front()->find_metric(name))
        figures.push_back(format_brief(std::round(*value)) + unit);
    }
    part.add(Grade::pass, "under load, " + join(figures, ", "));
    if (const auto limit_w = state(kPowerLimit))
      part.add(Grade::pass, fmt::format("the limit is {:.0f} W", *limit_w));
  }

  void ecc(Part& part) const {
    if (!has(kHasEcc, "ECC", part)) return;
    const double uncorrected = state(kUncorrected).value_or(0);
    const double corrected = state(kCorrected).value_or(0);
    part.add(uncorrected > 0                        ? Grade::fail
             : corrected > limits_.corrected_errors ? Grade::warn
                                                    : Grade::pass,
             fmt::format("{:.0f} uncorrected and {:.0f} corrected errors since the driver loaded",
                         uncorrected, corrected));
  }

  void remapped_rows(Part& part) const {
    if (!has(kHasRemapping, "row remapping", part)) return;
    if (state(kRemapFailed) > 0) part.add(Grade::fail, "a row could not be remapped");
    if (state(kRemapPending) > 0) part.add(Grade::fail, "bad memory is in use until a reset");
    const auto rows = state(kRemappedRows);
    if (rows) {
      part.add(*rows > limits_.remapped_rows ? Grade::warn : Grade::pass,
               fmt::format("{:.0f} remapped", *rows));
    } else if (state(kRemapPending) == 0) {
      part.add(Grade::pass, "no page waits to be retired");
    }
  }

  void soak(Part& part) const {
    Rows rows = soak_rows(checkup_);
    for (const Result* row : rows) {
      if (row->status != Status::ok) add_trouble(part, *row, Grade::fail);
    }
    std::erase_if(rows, [](const Result* row) { return row->status != Status::ok; });
    const auto gflops = [](const Result* row) { return row->metrics.at(metric::kFlops); };
    const double elapsed_s = rows.empty() ? 0 : rows.back()->metrics.at(kElapsed);
    if (elapsed_s < checkup_.soak_s) {
      part.add(Grade::untested,
               fmt::format("it ran for {:.0f} s of {:g}", elapsed_s, checkup_.soak_s));
    }
    if (rows.empty()) return;
    const Result* lowest = std::ranges::min(rows, {}, gflops);
    part.weigh(fmt::format("the lowest rate was {} TFLOP/s at {:.0f} s",
                           format_number(gflops(lowest) / 1e3), lowest->metrics.at(kElapsed)),
               100 * gflops(lowest) / gflops(std::ranges::max(rows, {}, gflops)), "the highest",
               limits_.soak);
    add_throttles(part, rows);
  }

 private:
  /// A count of lanes or a generation, as the site's good cards have it.
  [[nodiscard]] std::optional<double> link_at_site(const Result& row, const char* name) const {
    const auto known = yardstick_.at_site(device_, row, name);
    return known ? std::optional(std::floor(known->value)) : std::nullopt;
  }

  /// NVML's width may be the card's alone. A port may be wider than its slot is wired, which only
  /// the site's reference can tell. A virtual machine shows no slot, and there a healthy card may
  /// have fewer lanes than it could use, as an A10G at x8 does.
  [[nodiscard]] std::optional<double> slot_lanes(const Result& row) const {
    std::optional<double> slot = state(kSlotLanes);
    if (const double lanes = baseboard_of(device_.name).pcie_lanes; !slot && lanes > 0)
      slot = lanes;
    const auto known = link_at_site(row, "pcie_lanes");
    if (!known) return slot;
    const double lanes = std::bit_floor(static_cast<unsigned>(*known));
    return std::min(lanes, slot.value_or(lanes));
  }

  static void add_trouble(Part& part, const Result& row, Grade if_failed) {
    part.add(is_failure(row.status) ? if_failed : Grade::untested,
             to_string(row.status) + ": " + row.reason);
  }

  static bool add_throttles(Part& part, const Rows& rows) {
    bool any = false;
    for (const auto& [reason, grade] : kThrottles) {
      double percent = 0;
      double worst = 0;
      for (const Result* row : rows) {
        const double own = row->find_metric(throttled_by(reason)).value_or(0);
        percent += own;
        worst = std::max(worst, own);
      }
      if (percent == 0) continue;
      const bool is_blip =
          std::string_view(reason) == "hardware_slowdown" && worst < kLastingSlowdownPercent;
      part.add(is_blip ? Grade::pass : grade,
               fmt::format("{} for {:.0f}% of the load", reason,
                           std::ceil(percent / static_cast<double>(rows.size()))));
      any = true;
    }
    return any;
  }

  /// The rows of a benchmark that are fine. What is wrong with the others goes to `part`.
  Rows measured(const std::string& benchmark, Part& part, Grade if_failed = Grade::fail) const {
    Rows rows;
    bool any = false;
    for (const Result& row : checkup_.rows) {
      if (row.benchmark != benchmark || row.find_metric(kElapsed) || !row.finding.empty()) continue;
      if (row.role == ImplRole::user) continue;
      any = true;
      row.status == Status::ok ? rows.push_back(&row) : add_trouble(part, row, if_failed);
    }
    if (!any) part.add(Grade::untested, "not run");
    return rows;
  }

  [[nodiscard]] const Result* state_row() const {
    const Result* last = nullptr;
    for (const Result& row : checkup_.rows) {
      if (row.benchmark == kState && row.status == Status::ok) last = &row;
    }
    return last;
  }

  [[nodiscard]] std::optional<double> state(const char* name) const {
    return state_row() == nullptr ? std::nullopt : state_row()->find_metric(name);
  }

  bool has(const char* name, const std::string& feature, Part& part) const {
    const std::optional<double> answer = state(name);
    if (answer > 0) return true;
    if (!answer) {
      part.add(Grade::untested, "NVML says nothing of " + feature);
    } else if (const auto known = yardstick_.recorded(device_, *state_row(), name)) {
      part.add(Grade::warn, feature + " is off, and is on in " + known->source);
    } else {
      part.add(Grade::absent, "the card has no " + feature + ", or it is off");
    }
    return false;
  }

  void weigh_rate(Part& part, const Result& row, const std::string& label, const std::string& unit,
                  double per_unit, Band recorded, Band datasheet) const {
    const double rate = row.find_metric(row.primary).value_or(0);
    const std::string figure = label + format_number(rate / per_unit) + " " + unit;
    const std::optional<Expectation> expected = yardstick_.rate(device_, row);
    if (!expected) {
      return part.add(Grade::untested, figure +
                                           ", and no figure is known for this model: give "
                                           "--reference with the check of a good card");
    }
    part.weigh(figure, 100 * rate / expected->value, expected->source,
               expected->is_datasheet ? datasheet : recorded);
  }

  const Checkup& checkup_;
  const DeviceInfo& device_;
  bool shares_memory_;
  const Yardstick& yardstick_;
  const Thresholds& limits_;
};

}  // namespace

std::vector<const Result*> soak_rows(const Checkup& checkup) {
  Rows rows;
  for (const Result& row : checkup.rows) {
    if (row.find_metric(kElapsed)) rows.push_back(&row);
  }
  return rows;
}

std::vector<Finding> judge(const Checkup& checkup, const Yardstick& yardstick,
                           const Thresholds& thresholds) {
  std::vector<Finding> findings;
  if (!checkup.obstacle.empty())
    findings.push_back({"gpu", checkup.is_lost ? Grade::fail : Grade::untested, checkup.obstacle});
  if (checkup.rows.empty() && !findings.empty()) return findings;

  const Judge judge(checkup, yardstick, thresholds);
  const auto examine = [&](const char* name, void (Judge::*how)(Part&) const) {
    Part part(name);
    (judge.*how)(part);
    findings.push_back(part.finding());
  };
  examine("dram", &Judge::dram);
  examine("memory", &Judge::memory);
  examine("tensor", &Judge::tensor);
  examine("sms", &Judge::sms);
  examine("pcie", &Judge::pcie);
  examine("clocks", &Judge::clocks);
  examine("throttling", &Judge::throttling);
  examine("ecc", &Judge::ecc);
  examine("remapped_rows", &Judge::remapped_rows);
  std::ranges::move(judge_host(checkup, yardstick, thresholds), std::back_inserter(findings));
  if (checkup.soak_s > 0) examine("soak", &Judge::soak);
  return findings;
}

}  // namespace warpgauge::health
