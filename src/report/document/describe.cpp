#include "report/document/describe.hpp"

#include <algorithm>
#include <map>

#include "core/display.hpp"
#include "core/format.hpp"
#include "core/text.hpp"
#include "report/document/figures.hpp"
#include "report/document/language.hpp"
#include "report/document/quantities.hpp"
#include "results/references.hpp"

namespace warpgauge::report {
namespace {

Tone tone_of(Status status) {
  if (is_failure(status)) return Tone::bad;
  if (status == Status::ok) return Tone::good;
  return status == Status::unsupported ? Tone::muted : Tone::warning;
}

std::string in_words(Status status) {
  std::string words = to_string(status);
  std::ranges::replace(words, '_', ' ');
  return tr(words);
}

/// Models that agree on what the dimensions are share one mention of them.
std::vector<std::string> describe_origins(const std::vector<Origin>& origins) {
  std::map<std::vector<std::string>, std::vector<std::string>> models_by_dims;
  for (const Origin& origin : origins) models_by_dims[origin.dims].push_back(origin.model);
  std::vector<std::string> parts;
  for (const auto& [dims, models] : models_by_dims) {
    parts.push_back(join(models, tr(", ")));
    if (!dims.empty()) parts.back() += fmt::format(" ({})", join(dims, " × "));
  }
  return parts;
}

}  // namespace

std::string join_known(std::vector<std::string> parts, std::string_view separator) {
  std::erase(parts, "");
  return join(parts, separator);
}

std::string describe_params(const Params& params) {
  constexpr std::string_view kBytes = "_bytes";
  Params shown;
  for (const auto& [name, value] : params) {
    if (std::holds_alternative<int64_t>(value) && name.ends_with(kBytes)) {
      shown.set(name.substr(0, name.size() - kBytes.size()), format_parameter(name, value));
    } else {
      shown.set(name, value);
    }
  }
  return to_string(shown);
}

Params without_neutral(std::string_view benchmark, const Params& params) {
  Params kept;
  for (const auto& [name, value] : params) {
    const Value* neutral = display_of(benchmark).table.neutral.find(name);
    if (neutral == nullptr || to_string(*neutral) != to_string(value)) kept.set(name, value);
  }
  return kept;
}

std::string describe_case(const Result& row) {
  return describe_params(without_neutral(row.benchmark, row.params));
}

std::string describe_arithmetic(const Params& params) {
  std::vector<std::string> words;
  if (const Value* sums = params.find("accumulate"))
    words.push_back(tr("{} accumulation", to_string(*sums)));
  if (const Value* cores = params.find("cores")) {
    const std::string name = to_string(*cores);
    words.push_back(tr(fmt::format("on {} cores", name == "cuda" ? "CUDA" : name)));
  }
  return join(words, " ");
}

std::string describe_context(const Case& described) {
  const Result& first = *described.rows.front();
  std::vector<std::string> parts = describe_origins(first.origins);
  const auto diverted = std::ranges::find_if(
      described.rows, [](const Result* row) { return !row->asked_timing.empty(); });
  if (diverted != described.rows.end()) {
    parts.push_back(
        tr("{} timing, as {} was not possible", described.timing, (*diverted)->asked_timing));
  } else if (!described.timing.empty() && described.timing != "steady") {
    parts.push_back(tr("{} timing", described.timing));
  }
  if (!first.settings.empty()) parts.push_back(to_string(first.settings));
  return join(parts, tr("; "));
}

bool has_primary(const Result& row) {
  return row.was_measured() && row.metrics.contains(row.primary);
}

Cell describe_status(Status status) { return {.text = in_words(status), .tone = tone_of(status)}; }

Cell describe_status(const Result& row) {
  if (row.status == Status::ok) {
    std::vector<std::string> notes = row.notes;
    std::ranges::transform(notes, notes.begin(), tr_recorded);
    const std::string why = notes.empty() ? tr("ok, with no figures") : join(notes, tr("; "));
    return {.text = why, .tone = Tone::muted};
  }
  std::string text = in_words(row.status);
  if (!row.reason.empty()) text = tr("{}: {}", text, tr_recorded(row.reason));
  return {.text = text, .tone = tone_of(row.status)};
}

Cell describe_counts(const std::vector<const Result*>& rows) {
  if (rows.empty()) return {.text = tr("no results"), .tone = Tone::muted};
  std::map<Status, size_t> counts;
  for (const Result* row : rows) ++counts[row->status];
  std::vector<std::string> parts;
  Tone worst = Tone::plain;
  for (const auto& [status, count] : counts) {
    parts.push_back(count_cell(count).text + " " + in_words(status));
    worst = std::max(worst, tone_of(status));
  }
  return {.text = join(parts, tr(", ")), .tone = worst};
}

Paragraph describe_left_out(const LeftOut& left_out) {
  const std::string text = tr("Left out by --only: {}", format_count(left_out.rows, "row"));
  if (left_out.failures == 0) return {text, Tone::muted};
  return {tr("{}, of which {} failed", text, count_cell(left_out.failures).text), Tone::warning};
}

std::string describe_provenance(const std::string& run_id) {
  if (const auto note = published_note(run_id)) return tr_recorded(*note);
  return is_reference(run_id) ? tr("a recording") : "";
}

std::string describe_run(const RunRows& run) {
  if (run.info != nullptr && !run.info->device.name.empty())
    return join_known({run.info->device.name, describe_provenance(run.id)}, tr(", "));
  return run.id.empty() ? tr("Unknown GPU") : tr("Unknown GPU (run {})", run.id);
}

std::string describe_software(const Params& software) {
  std::vector<std::string> parts;
  for (const auto& [name, version] : software) parts.push_back(name + " " + to_string(version));
  return join(parts, tr(", "));
}

std::string describe_device(const DeviceInfo& device) {
  std::vector<std::string> parts;
  if (!device.arch.empty()) parts.push_back(device.arch);
  if (device.sms > 0) parts.push_back(format_count(device.sms, "SM"));
  if (device.memory_bytes > 0) parts.push_back(format_size(device.memory_bytes));
  if (device.l2_bytes > 0) parts.push_back(format_size(device.l2_bytes) + " L2");
  if (device.max_clock_mhz > 0) {
    parts.push_back(tr("up to {} MHz", format_number(device.max_clock_mhz)));
  }
  return join(parts, tr(", "));
}

std::string title_of(const Peaks& peaks) {
  return peaks.model.empty() ? tr("derived peak") : tr("datasheet");
}

}  // namespace warpgauge::report
