#include "report/sections/roofline_cases.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "core/ceiling_rows.hpp"
#include "report/document/describe.hpp"
#include "report/document/language.hpp"
#include "report/sections/variants.hpp"

namespace warpgauge::report {
namespace {

constexpr size_t kMostCases = 16;
constexpr size_t kMostVariants = 32;

const Result* lead_of(const Rows& rows) {
  return *std::ranges::max_element(
      rows, {}, [](const Result* row) { return std::pair(!is_peer(*row), operation_rate(*row)); });
}

std::string bare_name(const Result& row) {
  return row.benchmark.substr(row.benchmark.find('/') + 1);
}

/// As few of its parameters as tell it from `others`, words first. The shape counts if `by_size`.
std::string tell_apart(const Result& row, const Rows& others, bool by_size) {
  const Params own = own_params(row, shared_params(others));
  const auto word_of = [](const Result& each, const std::string& name) {
    const auto* word = std::get_if<std::string>(each.params.find(name));
    return word == nullptr ? "" : *word;
  };
  std::vector<std::string> words;
  Params rest;
  Rows alike = others;
  for (const Params::Entry& entry : own) {
    const std::string word = word_of(row, entry.first);
    if (word.empty()) continue;
    const auto differs = [&](const Result* other) { return word_of(*other, entry.first) != word; };
    if (std::erase_if(alike, differs) > 0) words.push_back(word);
  }
  for (const Params::Entry& entry : own) {
    const auto differs = [&](const Result* other) {
      const Value* value = other->params.find(entry.first);
      return value == nullptr || *value != entry.second;
    };
    if ((by_size || entry.first != "shape") && std::erase_if(alike, differs) > 0)
      rest.set(entry.first, entry.second);
  }
  words.push_back(describe_params(rest));
  return join_known(words, " ");
}

/// Leaves the cases that have room, of `all`, and says which those are if they are fewer.
std::string thin_out(std::vector<Rows>& kernels, size_t all) {
  if (all <= kMostCases) return {};
  size_t count = 0;
  for (Rows& leads : kernels) {
    const std::vector<Rows> variants = split_into_variants(leads);
    leads.resize(variants.size());
    std::ranges::transform(variants, leads.begin(), lead_of);
    count += leads.size();
  }
  if (count > std::max(kMostVariants, kernels.size())) {
    for (Rows& leads : kernels) leads = {lead_of(leads)};
    return tr("Only the fastest case of each kernel is drawn.");
  }
  return count == all ? ""
                      : tr("Of the cases that differ in size alone, only the fastest is drawn.");
}

}  // namespace

bool has_operations(const Result& row) {
  const double rate = operation_rate(row).value_or(0);
  return row.was_measured() && std::isfinite(rate) && rate > 0;
}

RooflineCases roofline_cases(const RunRows& run) {
  std::map<const Result*, const Case*> cases;
  std::vector<Rows> kernels;
  for (const BenchmarkRows& benchmark : run.benchmarks) {
    Rows leads;
    for (const Case& each : benchmark.cases) {
      Rows rows = each.rows;
      std::erase_if(rows, [](const Result* row) { return !has_operations(*row); });
      if (benchmark.kind == BenchmarkKind::kernel && !rows.empty())
        cases[leads.emplace_back(lead_of(rows))] = &each;
    }
    if (!leads.empty()) kernels.push_back(std::move(leads));
  }

  RooflineCases chosen{.left_out = thin_out(kernels, cases.size())};
  std::map<std::string, size_t> namesakes;
  for (const Rows& leads : kernels) ++namesakes[bare_name(*leads.front())];
  for (const Rows& leads : kernels) {
    for (const Result* lead : leads) {
      std::string kernel = namesakes[bare_name(*lead)] > 1 ? lead->benchmark : bare_name(*lead);
      const std::string own = tell_apart(*lead, leads, cases.size() <= kMostCases);
      if (kernels.size() == 1 && !own.empty()) kernel.clear();
      chosen.cases.push_back({cases.at(lead), lead, join_known({kernel, own}, " ")});
    }
  }
  return chosen;
}

}  // namespace warpgauge::report
