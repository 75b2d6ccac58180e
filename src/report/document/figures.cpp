#include "report/document/figures.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "core/format.hpp"
#include "core/numbers.hpp"
#include "core/statistics.hpp"
#include "core/text.hpp"
#include "report/document/language.hpp"

namespace warpgauge::report {
namespace {

std::string format_whole(size_t count) { return significant(static_cast<double>(count), 1); }

std::string format_time(double time_us) {
  // Each bound is where four digits round up to the next unit.
  if (time_us < 0.99995) return significant(time_us * 1e3, 4) + " ns";
  if (time_us < 999.95) return significant(time_us, 4) + " µs";
  if (time_us < 999.95e3) return significant(time_us / 1e3, 4) + " ms";
  return significant(time_us / 1e6, 4) + " s";
}

std::optional<double> relative_error(const Result& row) {
  const auto time = row.find_metric(metric::kTime);
  const auto low = row.find_metric(metric::kTimeLow);
  const auto high = row.find_metric(metric::kTimeHigh);
  if (row.primary == metric::kTime && time && low && high) {
    return Estimate{*time, *low, *high}.relative_error();
  }
  if (row.samples.size() < 2) return std::nullopt;
  return estimate(row.samples).relative_error();
}

template <class Format>
Cell cell_of(std::optional<double> value, const Format& format, Tone tone = Tone::plain) {
  if (!value || !std::isfinite(*value)) return {};
  return {format(*value), value, tone};
}

}  // namespace

std::string format_binary_size(double size_bytes) {
  constexpr double kRoundDecimal = 1e5;
  if (size_bytes > 0 && std::fmod(size_bytes, kRoundDecimal) == 0) return format_bytes(size_bytes);
  constexpr std::array kUnits{"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  size_t unit = 0;
  for (; std::abs(size_bytes) >= kKiB && unit + 1 < kUnits.size(); ++unit) size_bytes /= kKiB;
  return fmt::format("{} {}", format_brief(size_bytes), kUnits.at(unit));
}

std::string format_size(int64_t size_bytes) {
  for (const auto& [step, unit] : {std::pair{kGiB, "GiB"}, {kMiB, "MiB"}, {kKiB, "KiB"}}) {
    const int64_t count = size_bytes / step;
    if (size_bytes % step == 0 && count > 0 && count < kKiB) {
      return fmt::format("{} {}", count, unit);
    }
  }
  return format_bytes(static_cast<double>(size_bytes));
}

std::string format_scaled(double value, std::string_view unit, double least_step) {
  constexpr double kRoundsToOne = 0.9995;
  if (value == 0) return fmt::format("0 {}", unit);
  constexpr std::array kPrefixes{std::pair{1e12, "T"}, std::pair{1e9, "G"}, std::pair{1e6, "M"},
                                 std::pair{1e3, "k"},  std::pair{1.0, ""},  std::pair{1e-3, "m"},
                                 std::pair{1e-6, "µ"}, std::pair{1e-9, "n"}};
  const auto* prefix = std::find_if(kPrefixes.begin(), kPrefixes.end() - 1, [&](const auto& each) {
    return std::abs(value) >= kRoundsToOne * each.first || each.first <= least_step;
  });
  return fmt::format("{} {}{}", format_number(value / prefix->first), prefix->second, unit);
}

std::string format_count(size_t count, std::string_view noun) {
  if (const auto translation = find_translation(fmt::format("{{}} {}s", noun)))
    return fmt::format(fmt::runtime(*translation), format_whole(count));
  return fmt::format("{} {}{}", format_whole(count), noun, count == 1 ? "" : "s");
}

std::string format_percentage(double fraction) { return fmt::format("{:g}%", 100 * fraction); }

Cell number_cell(std::optional<double> value) { return cell_of(value, format_number); }

Cell count_cell(size_t count) {
  return {format_whole(count), static_cast<double>(count), count == 0 ? Tone::muted : Tone::plain};
}

Cell time_cell(std::optional<double> time_us) { return cell_of(time_us, format_time); }

Cell percent_cell(std::optional<double> percent) {
  return cell_of(percent, [](double x) { return fmt::format("{:.1f}%", x); });
}

Cell interval_cell(const Result& row) {
  const auto format = [](double x) {
    return fmt::format("±{:.{}f}%", 100 * x, x < 0.0995 ? 1 : 0);
  };
  return cell_of(relative_error(row), format, Tone::muted);
}

Cell ratio_cell(double ratio) {
  return cell_of(ratio, [](double x) {
    return (x < 0.1 ? significant(x, 2) : fmt::format("{:.2f}", x)) + "×";
  });
}

}  // namespace warpgauge::report
