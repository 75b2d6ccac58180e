#include "run/catalogue.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <set>

#include "core/error.hpp"
#include "core/json.hpp"
#include "core/text.hpp"
#include "run/aliases.hpp"
#include "run/selection.hpp"

namespace warpgauge {
namespace {

using Names = std::vector<std::string>;

std::string group_of(const std::string& name) { return name.substr(0, name.find('/')); }
std::string bare_name(const std::string& name) { return name.substr(name.find('/') + 1); }

/// None for a benchmark that this build does not have.
Names aliases_by_name(const std::string& name) {
  const std::vector<const Benchmark*> all = all_benchmarks();
  const auto found = std::ranges::find(all, name, &Benchmark::name);
  return found == all.end() ? Names() : aliases_of(**found);
}

Names matching(const std::string& typed, const Names& among) {
  std::string pattern = to_lower(typed);
  if (pattern.ends_with('/')) pattern.pop_back();
  const auto where = [&](const auto& wanted) {
    Names found = among;
    std::erase_if(found, [&](const std::string& name) { return !wanted(to_lower(name)); });
    return found;
  };
  const auto fits = [&](const std::string& name) {
    return fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
  };

  Names found =
      where([&](const std::string& name) { return pattern == "all" || group_of(name) == pattern; });
  // A short name that groups share means the plain kernel, and not a variant or a whole model.
  for (const char* group : {"op/", "attention/"}) {
    if (found.empty())
      found = where([&](const std::string& name) { return name == group + pattern; });
  }
  if (found.empty())
    found = where([&](const std::string& name) { return fits(name) || fits(bare_name(name)); });
  if (found.empty()) {
    found = where([&](const std::string& name) {
      return std::ranges::any_of(aliases_by_name(name), [&](const std::string& alias) {
        return pattern == alias || pattern == group_of(name) + "/" + alias;
      });
    });
  }
  if (!found.empty()) return found;

  std::set<std::string> names;
  for (const std::string& name : among) {
    if (pattern.find('/') != std::string::npos) {
      names.insert(name);
    } else {
      names.insert({group_of(name), bare_name(name)});
      for (const std::string& alias : aliases_by_name(name)) names.insert(alias);
    }
  }
  throw usage_error(unknown_name("benchmark", typed, {names.begin(), names.end()}));
}

}  // namespace

std::vector<const Benchmark*> select_benchmarks(const std::vector<std::string>& patterns) {
  if (patterns.empty()) return all_benchmarks();
  const std::vector<const Benchmark*> all = all_benchmarks();
  Names names(all.size());
  std::ranges::transform(all, names.begin(), &Benchmark::name);
  std::vector<const Benchmark*> selected;
  for (const std::string& pattern : with_context("PATTERN", [&] { return list_items(patterns); })) {
    for (const std::string& name : matching(pattern, names)) {
      const Benchmark* benchmark = *std::ranges::find(all, name, &Benchmark::name);
      if (std::ranges::find(selected, benchmark) == selected.end()) selected.push_back(benchmark);
    }
  }
  return selected;
}

std::set<std::string> select_names(const std::vector<std::string>& patterns,
                                   const std::set<std::string>& names) {
  std::set<std::string> selected;
  for (const std::string& pattern : list_items(patterns)) {
    for (const std::string& name : matching(pattern, {names.begin(), names.end()}))
      selected.insert(name);
  }
  return selected;
}

std::vector<std::string> dtype_names(const Benchmark& benchmark) {
  std::vector<std::string> names;
  names.reserve(benchmark.dtypes.size());
  for (const DType dtype : benchmark.dtypes) names.push_back(to_string(dtype));
  return names;
}

std::string catalogue_json(const std::vector<const Benchmark*>& benchmarks) {
  Json list = Json::array();
  for (const Benchmark* benchmark : benchmarks) {
    Json parameters = Json::array();
    for (const Parameter& parameter : benchmark->parameters) {
      parameters.push_back({{"name", parameter.name},
                            {"default", parameter.is_swept ? Json() : to_json(parameter.initial)},
                            {"help", parameter.help}});
      if (!parameter.choices.empty()) parameters.back()["choices"] = parameter.choices;
    }
    list.push_back({{"name", benchmark->name},
                    {"aliases", aliases_of(*benchmark)},
                    {"summary", benchmark->summary},
                    {"impls", benchmark->impls()},
                    {"dtypes", dtype_names(*benchmark)},
                    {"takes_shape", benchmark->takes_shape},
                    {"parameters", parameters},
                    {"bytes", benchmark->bytes_formula},
                    {"flops", benchmark->flops_formula}});
  }
  return dump_json(list, 2);
}

}  // namespace warpgauge
