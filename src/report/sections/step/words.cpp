#include "report/sections/step/words.hpp"

#include <algorithm>

#include "core/text.hpp"
#include "report/document/describe.hpp"
#include "report/document/figures.hpp"
#include "report/document/language.hpp"

namespace warpgauge::report {
namespace {

/// A stored figure may be anything, so the sum is not taken in integers.
double needed_bytes(const StepInfo& step) {
  return static_cast<double>(step.weight_bytes) + static_cast<double>(step.cache_bytes);
}

bool is_too_large(const StepInfo& step, int64_t memory_bytes) {
  return memory_bytes > 0 && needed_bytes(step) > static_cast<double>(memory_bytes);
}

std::string describe_memory(const StepInfo& step, int64_t memory_bytes) {
  std::string text = tr("{} of weights + {} of KV cache", format_memory(step.weight_bytes),
                        format_memory(step.cache_bytes));
  if (memory_bytes == 0) return text;
  return text + tr("; ") +
         (is_too_large(step, memory_bytes)
              ? tr("it does not fit in the card's {}", format_memory(memory_bytes))
              : tr("it fits in the card's {}", format_memory(memory_bytes)));
}

}  // namespace

std::string step_title(const StepInfo& step) {
  return tr("{}: {}", step.model, step.is_prefill() ? tr("prefill") : tr("decode"));
}

std::string describe_setup(const StepInfo& step) {
  return join_known(
      {tr("{} weights", step.weights), step.tp > 1 ? tr("one of {} ranks", step.tp) : ""},
      tr(", "));
}

std::string describe_sizes(const StepInfo& step) {
  const std::string length = count_cell(step.length).text;
  return tr("batch {}", count_cell(step.batch).text) + tr(", ") +
         (step.is_prefill() ? format_count(step.length, "token") : tr("context {}", length));
}

std::string length_title(const StepInfo& step) {
  return step.is_prefill() ? tr("tokens") : tr("context");
}

std::string part_label(const StepPart& part) { return tr_recorded(part.use.part); }

std::string format_memory(int64_t size_bytes) {
  return format_scaled(static_cast<double>(size_bytes), "B", 1);
}

std::vector<Paragraph> caveats_of(const StepTable& step) {
  std::vector<Paragraph> caveats;
  if (!step.is_measured) {
    caveats.push_back(
        {tr("These are limits that follow from the card's ceilings, and not measurements."),
         Tone::strong});
  }
  if (step.info.tp > 1)
    caveats.push_back({tr("Communication between the ranks is left out."), Tone::warning});
  return caveats;
}

std::vector<Paragraph> gaps_of(const StepTable& step) {
  const StepInfo& info = step.info;
  if (!info.left_out.empty()) {
    std::vector<std::string> names(info.left_out.size());
    std::ranges::transform(info.left_out, names.begin(), tr_recorded);
    return {{tr("No total, because of what the step cannot run: {}", join(names, tr("; "))),
             Tone::warning}};
  }
  std::vector<Paragraph> gaps;
  if (const int64_t missing = info.parts - std::ssize(step.parts); missing > 0) {
    gaps.push_back({tr("No floor or sum, since these results lack {} of the step's {} kernels.",
                       missing, info.parts),
                    Tone::warning});
  }
  for (const StepPart& part : step.parts) {
    if (!step.is_measured || part.ours != nullptr) continue;
    const Cell why = part.failed ? describe_status(part.failed->status) : Cell{tr("not measured")};
    gaps.push_back({tr("No sum, since {} is not ok: {}", part_label(part), why.text),
                    std::max(why.tone, Tone::warning)});
  }
  const bool was_left_out = info.layers_run > 0 && step.whole.empty();  // As by --impl.
  if (!step.is_measured || !step.is_cut() || was_left_out) return gaps;
  gaps.push_back({info.layers_run == 0
                      ? tr("The step was not run whole: the card has no room to check one layer.")
                      : tr("The card has room to check {} of the {} layers. The step was run on "
                           "those, and is extrapolated by the times of its kernels.",
                           info.layers_run, info.layers),
                  Tone::warning});
  return gaps;
}

Cell brief_gaps_of(const StepTable& step, int64_t memory_bytes) {
  const StepInfo& info = step.info;
  if (!info.left_out.empty()) return {.text = tr("no total"), .tone = Tone::warning};
  std::vector<std::string> gaps;
  if (is_too_large(info, memory_bytes)) gaps.push_back(tr("does not fit"));
  if (step.is_measured && !step.sum_us()) gaps.push_back(tr("no sum"));
  if (step.is_measured && step.is_cut() && !step.whole.empty())
    gaps.push_back(tr("extrapolated from {}", format_count(info.layers_run, "layer")));
  Tone tone = Tone::warning;
  for (const Result* row : step.whole) {
    if (row->status == Status::ok || row->status == Status::unsupported) continue;
    const Cell status = describe_status(row->status);
    gaps.push_back(tr("{}: {}", row->impl, status.text));
    tone = std::max(tone, status.tone);
  }
  return {.text = join(gaps, tr("; ")), .tone = gaps.empty() ? Tone::plain : tone};
}

Facts facts_of(const StepTable& step, int64_t memory_bytes) {
  Facts facts;
  if (step.info.weight_bytes > 0)
    facts.push_back({tr("Memory"), describe_memory(step.info, memory_bytes)});
  std::vector<std::string> gains;
  for (const StepPart* part : step.most_to_gain()) {
    const double gain_us = part->time_us().value_or(0) - part->floor_us().value_or(0);
    gains.push_back(tr("{} ({})", part_label(*part), time_cell(gain_us).text));
  }
  if (!gains.empty())
    facts.push_back({tr("Most to gain"), tr("{} above their floors", join(gains, tr(", ")))});
  return facts;
}

}  // namespace warpgauge::report
