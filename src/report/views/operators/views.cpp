#include "report/views/operators/views.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <unordered_map>
#include <utility>

#include "core/error.hpp"
#include "core/format.hpp"
#include "core/text.hpp"
#include "report/document/describe.hpp"
#include "report/document/figures.hpp"
#include "report/document/language.hpp"
#include "report/sections/table_parts.hpp"
#include "report/sections/tables.hpp"
#include "report/views/operators/tables.hpp"
#include "results/anonymous.hpp"
#include "results/check_warnings.hpp"

namespace warpgauge::report {
namespace {

/// In the order of View.
constexpr std::array kViewNames{"operator", "summary", "model"};
constexpr std::array kViewTitles{"warpgauge report by operator", "warpgauge summary of operators",
                                 "warpgauge report by model"};

struct SizeClass {
  std::string_view name;
  std::string_view title;
};

/// In the order of their sections. Any other class follows, under its own name.
constexpr std::array<SizeClass, 7> kSizeClasses{{{"small", "Small"},
                                                 {"large", "Large"},
                                                 {"model", "Model"},
                                                 {"quick", "Quick"},
                                                 {"reference", "Reference"},
                                                 {"custom", "Custom"},
                                                 {"", "No size class"}}};

/// With the title of each.
std::vector<std::pair<std::string, Cases>> by_size_class(const Cases& cases) {
  std::map<std::pair<ptrdiff_t, std::string_view>, Cases> ranked;
  for (const OperatorCase* each : cases) {
    const std::string_view name = each->first().size_class;
    const auto* known = std::ranges::find(kSizeClasses, name, &SizeClass::name);
    const std::string_view title = known == kSizeClasses.end() ? name : known->title;
    ranked[{known - kSizeClasses.begin(), title}].push_back(each);
  }
  std::vector<std::pair<std::string, Cases>> classes;
  classes.reserve(ranked.size());
  for (auto& [rank, of_class] : ranked) {
    const bool is_known = rank.first < std::ssize(kSizeClasses);
    classes.emplace_back(is_known ? tr(rank.second) : std::string(rank.second),
                         std::move(of_class));
  }
  return classes;
}

RowGroup shape_heading(const OperatorCase& each) { return case_heading(each.measured); }

RowGroup operator_heading(const OperatorCase& each) {
  RowGroup heading = shape_heading(each);
  heading.title = each.first().benchmark + " " + heading.title;
  return heading;
}

/// "tokens = 16, hidden = 4096", or the names alone if they do not fit the shape.
std::string name_dimensions(std::vector<std::string> dims, const Params& params) {
  const Shape* shape = std::get_if<Shape>(params.find("shape"));
  if (shape != nullptr && shape->size() == dims.size()) {
    for (size_t i = 0; i < dims.size(); ++i) dims[i] += fmt::format(" = {}", (*shape)[i]);
  }
  return join(dims, tr(", "));
}

/// A model may use one shape in several places.
RowGroup model_heading(const OperatorCase& each, const std::string& model) {
  const Result& row = each.first();
  std::vector<std::string> uses;
  for (const Origin& origin : row.origins) {
    if (origin.model != model || origin.dims.empty()) continue;
    uses.push_back(name_dimensions(origin.dims, row.params));
  }
  return {describe_params(row.params), join(uses, tr("; "))};
}

void add_operators(Document& document, const Cases& cases) {
  Legend legend;
  for (const Cases& of_operator : by_operator(cases)) {
    for (const Cases& of_setup : by_setup(of_operator)) {
      const OperatorCase& first = *of_setup.front();
      document.sections.push_back({.title = first.first().benchmark, .subtitle = first.setup_name});
      for (const auto& [title, of_class] : by_size_class(of_setup)) {
        add_part(document, title, spread_table(of_class));
        document.sections.back().blocks.emplace_back(shapes_table(of_class, shape_heading, legend));
      }
    }
  }
}

void add_ratios(Document& document, const Cases& of_setup) {
  RunRows all{.benchmarks = {{}}};
  for (const OperatorCase* each : of_setup) {
    all.benchmarks.front().cases.push_back(each->measured);
    all.rows.insert(all.rows.end(), each->measured.rows.begin(), each->measured.rows.end());
  }
  Table ratios = peers_table(all, true);
  if (!ratios.groups.empty()) add_part(document, tr("Ratios over all sizes"), std::move(ratios));
}

void add_summary(Document& document, const Cases& cases) {
  Legend legend;
  for (const Cases& of_setup : by_setup(cases)) {
    document.sections.push_back(
        {.title = of_setup.front()->setup_name,
         .subtitle = tr("averages of {}", format_count(by_operator(of_setup).size(), "operator"))});
    for (const auto& [title, of_class] : by_size_class(of_setup)) {
      add_part(document, title, averages_table(of_class));
      Table left_out = left_out_table(of_class, operator_heading, legend);
      if (left_out.groups.empty()) continue;
      document.sections.back().blocks.emplace_back(
          Folded{tr("The rows that are left out"), std::move(left_out)});
    }
    add_ratios(document, of_setup);
  }
}

void add_models(Document& document, const Cases& cases) {
  std::map<std::string, Cases> by_model;
  for (const OperatorCase* each : cases) {
    for (const Origin& origin : each->first().origins) {
      Cases& of_model = by_model[origin.model];
      if (of_model.empty() || of_model.back() != each) of_model.push_back(each);
    }
  }
  Legend legend;
  for (const auto& entry : by_model) {
    const std::string& model = entry.first;
    const auto heading = [&](const OperatorCase& each) { return model_heading(each, model); };
    for (const Cases& of_setup : by_setup(entry.second)) {
      document.sections.push_back({.title = model, .subtitle = of_setup.front()->setup_name});
      add_part(document, tr("Averages"), averages_table(of_setup));
      for (const Cases& of_operator : by_operator(of_setup)) {
        add_part(document, of_operator.front()->first().benchmark,
                 shapes_table(of_operator, heading, legend));
      }
    }
  }
}

std::string describe_source(const RunInfo& run) {
  std::vector<std::string> parts{run.device.name, run.started};
  if (!run.version.empty()) parts.push_back("warpgauge " + run.version);
  parts.push_back(run.commit);
  parts.push_back(describe_software(run.software));
  return join_known(parts, tr(", "));
}

void add_runs(Document& document, const Cases& cases) {
  Facts runs;
  for (const Cases& of_run : split_by(cases, [](const auto& each) { return each.first().run; })) {
    if (const RunInfo* run = of_run.front()->run) runs.push_back({run->id, describe_source(*run)});
  }
  if (!runs.empty()) document.sections.push_back({.title = tr("Runs"), .blocks = {runs}});
}

Section key_section() {
  const Facts key{
      {tr("average"),
       tr("The arithmetic mean of a column over the rows of one implementation and type. Each row "
          "counts once, whatever its size. No average mixes cards, builds, software, settings or "
          "timing modes.")},
      {tr("left out"),
       tr("Rows that are in no average, minimum or maximum: those that are not ok, were not timed, "
          "shared the GPU or passed its physical limit. Averages of different rows do not "
          "compare.")},
      {tr("of them throttled"),
       tr("Averaged rows during which the card lowered its clock, as at its power limit.")},
      {tr("time"), tr("The median for one call.")},
      {tr("% bandwidth"),
       tr("Utilisation of bandwidth: GB/s over the card's peak DRAM bandwidth.")},
      {tr("% compute"),
       tr("Utilisation of compute: GFLOP/s or GOP/s over the card's peak for that arithmetic.")},
      {tr("peak"),
       tr("From the datasheet, or from the card's clocks if warpgauge has none for it.")},
      {tr("% ceiling"),
       tr("The least time that this card's measured ceilings allow, over the time taken.")},
  };
  return {.title = tr("How to read the tables"), .blocks = {key}};
}

Document compose(const ResultSet& results, const Cases& cases, View view, std::string title) {
  Document document{.title = std::move(title)};
  add_warnings(document, all_warnings(results));
  document.preface.emplace_back(setups_table(cases));
  switch (view) {
    case View::operators: add_operators(document, cases); break;
    case View::summary: add_summary(document, cases); break;
    case View::models: add_models(document, cases); break;
  }
  add_runs(document, cases);
  document.sections.push_back(key_section());
  return document;
}

/// Never empty.
Cases cases_for(View view, const std::vector<OperatorCase>& all) {
  Cases cases;
  for (const OperatorCase& each : all) {
    if (view != View::models || !each.first().origins.empty()) cases.push_back(&each);
  }
  if (!cases.empty()) return cases;
  throw usage_error(
      view == View::models
          ? "no row of these results is from a model; 'warpgauge run op --model NAME' makes some"
          : "no row of these results is from an operator; 'warpgauge run op' makes some");
}

/// "rms_norm" for "op/rms_norm". It has no '-', which leaves that to number the ones that clash.
std::string file_stem(std::string_view benchmark) {
  constexpr std::string_view kGroup = "op/";
  constexpr size_t kLongest = 100;
  if (benchmark.starts_with(kGroup)) benchmark.remove_prefix(kGroup.size());
  std::string stem = to_lower(benchmark.substr(0, kLongest));
  const auto is_unsafe = [](char c) { return (c < 'a' || c > 'z') && (c < '0' || c > '9'); };
  std::ranges::replace_if(stem, is_unsafe, '_');
  return stem.empty() ? "_" : stem;
}

}  // namespace

View parse_view(std::string_view text) {
  const auto* name = std::ranges::find(kViewNames, to_lower(trim(text)));
  if (name != kViewNames.end()) return static_cast<View>(name - kViewNames.begin());
  throw usage_error(unknown_name("view", text, {kViewNames.begin(), kViewNames.end()}));
}

std::string view_name(View view) { return kViewNames.at(static_cast<size_t>(view)); }

Document compose_view(ResultSet results, View view) {
  anonymise(results);
  const std::vector<OperatorCase> all = operator_cases(results);
  return compose(results, cases_for(view, all), view,
                 tr(kViewTitles.at(static_cast<size_t>(view))));
}

std::vector<OperatorPage> compose_operator_pages(ResultSet results) {
  anonymise(results);
  const std::vector<OperatorCase> all = operator_cases(results);
  std::unordered_map<std::string, size_t> uses;
  std::vector<OperatorPage> pages;
  for (const Cases& cases : by_operator(cases_for(View::operators, all))) {
    const std::string& name = cases.front()->first().benchmark;
    std::string stem = file_stem(name);
    if (const size_t use = ++uses[stem]; use > 1) stem += fmt::format("-{}", use);
    pages.push_back(
        {stem, compose(results, cases, View::operators, tr("warpgauge report: {}", name))});
  }
  return pages;
}

}  // namespace warpgauge::report
