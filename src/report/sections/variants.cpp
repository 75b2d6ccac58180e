#include "report/sections/variants.hpp"

#include <algorithm>
#include <optional>
#include <set>
#include <string>
#include <utility>

namespace warpgauge::report {
namespace {

auto value_of(const std::string& name) {
  return [name](const Result& row) {
    const Value* value = row.params.find(name);
    return value == nullptr ? std::string() : to_string(*value);
  };
}

std::set<std::string> varying_names(const Rows& rows) {
  const Params shared = shared_params(rows);
  std::set<std::string> names;
  for (const Result* row : rows) {
    for (const auto& [name, value] : own_params(*row, shared)) names.insert(name);
  }
  return names;
}

/// By the parameter that varies at one shape and gives the fewest parts. Nothing if there is none.
std::optional<std::vector<Rows>> coarsest_split(const Rows& rows) {
  const std::vector<Rows> shapes = split_by(rows, value_of("shape"));
  std::set<std::string> names;
  for (const Rows& same_shape : shapes) names.merge(varying_names(same_shape));
  if (shapes.size() == 1 && names.size() == 1 &&
      std::get_if<int64_t>(rows.front()->params.find(*names.begin())) != nullptr) {
    return std::nullopt;
  }
  std::optional<std::vector<Rows>> coarsest;
  for (const std::string& name : names) {
    std::vector<Rows> parts = split_by(rows, value_of(name));
    if (parts.size() > 1 && (!coarsest || parts.size() < coarsest->size()))
      coarsest = std::move(parts);
  }
  return coarsest;
}

}  // namespace

std::vector<Rows> split_into_variants(const Rows& rows) {
  std::vector<Rows> parts = split_by(rows, [](const Result& row) {
    return value_of("dtype")(row) + "\n" + row.timing + "\n" + row.settings.key();
  });
  std::vector<Rows> variants;
  std::ranges::reverse(parts);
  while (!parts.empty()) {
    Rows part = std::move(parts.back());
    parts.pop_back();
    if (const auto finer = coarsest_split(part)) {
      parts.insert(parts.end(), finer->rbegin(), finer->rend());
    } else {
      variants.push_back(std::move(part));
    }
  }
  return variants;
}

Params shared_params(const Rows& rows) {
  Params shared;
  for (const Params::Entry& entry : rows.front()->params) {
    const auto has_it = [&](const Result* row) {
      const Value* value = row->params.find(entry.first);
      return value != nullptr && *value == entry.second;
    };
    if (std::ranges::all_of(rows, has_it)) shared.set(entry.first, entry.second);
  }
  return shared;
}

Params own_params(const Result& row, const Params& shared) {
  Params own;
  for (const auto& [name, value] : row.params) {
    if (shared.find(name) == nullptr) own.set(name, value);
  }
  return own;
}

}  // namespace warpgauge::report
