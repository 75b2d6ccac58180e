#include "report/sections/probe_rows.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "report/document/describe.hpp"
#include "report/document/figures.hpp"
#include "report/document/language.hpp"

namespace warpgauge::report {
namespace {

/// What it cost to measure, which says nothing about the card.
bool is_cost(std::string_view metric_name) {
  return metric_name == metric::kCompileCost || metric_name == metric::kMeasureCost;
}

bool has_figures(const Result& row) {
  const auto is_figure = [](const auto& entry) {
    return !is_cost(entry.first) && std::isfinite(entry.second);
  };
  return row.was_measured() && (!row.sass.empty() || std::ranges::any_of(row.metrics, is_figure));
}

/// The upper bound keeps the arithmetic of an axis finite.
bool can_be_drawn(const Result& row) {
  constexpr double kGreatest = 1e18;
  const double value = row.find_metric(row.primary).value_or(-1);
  return axis_value(row) && value >= 0 && value <= kGreatest;
}

/// Compared as doubles, which is how they are drawn.
bool has_two_places(const Rows& points) {
  const auto place = [](const Result* row) {
    return static_cast<double>(axis_value(*row).value_or(0));
  };
  return std::ranges::any_of(
      points, [&](const Result* row) { return place(row) != place(points.front()); });
}

Params inputs_of(const Result& row) {
  Params inputs;
  for (const Params* params : {&row.params, &row.settings}) {
    for (const auto& [name, value] : *params) {
      if (name != kFindingParameter) inputs.set(name, value);
    }
  }
  if (row.impl != "cuda") inputs.set(tr("impl"), row.impl);
  return inputs;
}

bool holds(const Params& params, const Params::Entry& entry) {
  const Value* value = params.find(entry.first);
  return value != nullptr && *value == entry.second;
}

bool holds(const std::vector<Note>& notes, const Note& note) {
  return std::ranges::find(notes, note.text, &Note::text) != notes.end();
}

}  // namespace

ProbeRows::ProbeRows(const BenchmarkRows& benchmark) {
  Rows measured;
  for (const Result* row : benchmark.rows) {
    if (row->was_measured() && !row->finding.empty()) {
      findings_.push_back(row);
    } else {
      (has_figures(*row) ? measured : without_figures_).push_back(row);
    }
  }
  const auto curve_of = [](const Result& row) {
    return can_be_drawn(row) ? row.axis + "\n" + row.primary : "";
  };
  for (Rows& rows : split_by(measured, curve_of)) {
    if (can_be_drawn(*rows.front()) && has_two_places(rows)) {
      curves_.push_back(std::move(rows));
    } else {
      plain_.insert(plain_.end(), rows.begin(), rows.end());
    }
  }
  find_shared(measured.empty() ? findings_ : measured);
  find_clock(measured);
}

void ProbeRows::find_shared(const Rows& rows) {
  if (rows.empty()) return;
  const Params first = inputs_of(*rows.front());
  std::vector<Params::Entry> params(first.begin(), first.end());
  shared_notes_ = notes_of(*rows.front());
  for (const Result* row : rows) {
    const Params inputs = inputs_of(*row);
    const std::vector<Note> notes = notes_of(*row);
    std::erase_if(params, [&](const Params::Entry& entry) { return !holds(inputs, entry); });
    std::erase_if(shared_notes_, [&](const Note& note) { return !holds(notes, note); });
  }
  // A lone row needs its parameters for a label.
  if (rows.size() == 1) return;
  for (const auto& [name, value] : params) shared_params_.set(name, value);
}

void ProbeRows::find_clock(const Rows& rows) {
  constexpr double kAgreement = 1.01;
  std::vector<double> clocks_mhz;
  for (const Result* row : rows) {
    if (row->primary == metric::kClock) return;
    const auto clock_mhz = row->find_metric(metric::kClock);
    if (!clock_mhz || !std::isfinite(*clock_mhz)) continue;
    // The clock is then all that the row measured, and so must keep its place.
    if (row->metrics.size() == 1) return;
    clocks_mhz.push_back(*clock_mhz);
  }
  if (clocks_mhz.empty()) return;
  std::ranges::sort(clocks_mhz);
  shows_clock_ = clocks_mhz.back() > kAgreement * clocks_mhz.front();
  clock_ = shows_clock_ ? tr("at {} to {} MHz", format_number(clocks_mhz.front()),
                             format_number(clocks_mhz.back()))
                        : tr("at {} MHz", format_number(clocks_mhz[clocks_mhz.size() / 2]));
}

Params ProbeRows::own_params(const Result& row) const {
  Params own;
  for (const Params::Entry& entry : inputs_of(row)) {
    if (!holds(shared_params_, entry)) own.set(entry.first, entry.second);
  }
  return own;
}

std::vector<Note> ProbeRows::own_notes(const Result& row) const {
  std::vector<Note> notes = notes_of(row);
  std::erase_if(notes, [&](const Note& note) { return holds(shared_notes_, note); });
  return notes;
}

bool ProbeRows::shows(std::string_view metric_name) const {
  return metric_name == metric::kClock ? shows_clock_ : !is_cost(metric_name);
}

std::string ProbeRows::describe_shared() const {
  std::vector<std::string> parts{describe_params(shared_params_), clock_};
  for (const Note& note : shared_notes_) {
    if (!note.is_warning) parts.push_back(note.text);
  }
  return join_known(parts, tr("; "));
}

std::string ProbeRows::shared_warnings() const { return describe_warnings(shared_notes_); }

}  // namespace warpgauge::report
