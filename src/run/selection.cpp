#include "run/selection.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <iterator>
#include <map>

#include "core/error.hpp"
#include "core/format.hpp"
#include "core/peer_libraries.hpp"
#include "core/text.hpp"
#include "core/thousands.hpp"

namespace warpgauge {
namespace {

constexpr std::array kSizeClassNames{"quick", "reference", "small", "large", "model"};

std::vector<int64_t> parse_counts(const std::string& list, bool allows_zero) {
  std::vector<int64_t> counts;
  for (const std::string& item : list_items({list})) {
    if (allows_zero && item == "0") {
      counts.push_back(0);
      continue;
    }
    try {
      for (const Shape& count : parse_shapes(item)) {
        if (count.size() != 1) throw usage_error("it is a shape");
        counts.push_back(count[0]);
      }
    } catch (const Error&) {
      throw usage_error(quote(item) + " is neither a count such as 4096 nor a range such as " +
                        "1..64; a count has no separators of thousands");
    }
  }
  // No number starts with "0,".
  const std::vector<DigitGroups> doubtful =
      find_digit_groups(std::string_view(list).substr(list.starts_with("0,") ? 2 : 0), ",");
  if (doubtful.empty() || is_doubling_list(counts)) return counts;
  const auto& [whole, before, after] = doubtful.front();
  throw usage_error(fmt::format(
      "{} could be one number or two; write {}{} without separators of thousands, or '{}, {}' "
      "with a space",
      quote(whole), before, after, before, after));
}

}  // namespace

std::string to_string(SizeClass size_class) {
  return kSizeClassNames.at(static_cast<size_t>(size_class));
}

std::vector<std::string> list_items(const std::vector<std::string>& given) {
  std::vector<std::string> items = split(join(given, ","), ",");
  std::erase(items, "");
  if (items.empty() && !given.empty()) throw usage_error("the value is empty");
  return items;
}

std::vector<SizeClass> parse_size_classes(const std::vector<std::string>& given) {
  std::vector<SizeClass> classes;
  for (const std::string& item : list_items(given)) {
    const auto* name = std::ranges::find(kSizeClassNames, to_lower(item));
    if (name != kSizeClassNames.end()) {
      classes.push_back(static_cast<SizeClass>(name - kSizeClassNames.begin()));
    } else if (to_lower(item) == "all") {
      // A shape in two classes counts for the first, and every reference shape is also quick.
      using enum SizeClass;
      classes.insert(classes.end(), {reference, quick, small, large, model});
    } else {
      std::vector<std::string> valid(kSizeClassNames.begin(), kSizeClassNames.end());
      valid.emplace_back("all");
      throw usage_error(unknown_name("size class", item, valid));
    }
  }
  return classes;
}

bool is_doubling_list(const std::vector<int64_t>& counts) {
  const auto is_power_of_two = [](int64_t count) { return std::has_single_bit<uint64_t>(count); };
  return counts.size() > 2 && std::ranges::is_sorted(counts) &&
         std::ranges::all_of(counts, is_power_of_two);
}

std::vector<int64_t> parse_tokens(const std::vector<std::string>& given, bool allows_zero) {
  if (given.empty()) return {1, 16, 4096};
  std::vector<int64_t> counts;
  for (const std::string& list : given)
    std::ranges::copy(parse_counts(list, allows_zero), std::back_inserter(counts));
  return counts;
}

std::vector<std::string> parse_impls(const std::vector<std::string>& given,
                                     const std::vector<const Benchmark*>& benchmarks,
                                     std::vector<std::string> also_valid) {
  std::vector<std::string> valid = std::move(also_valid);
  for (const Benchmark* benchmark : benchmarks) {
    for (const std::string& impl : benchmark->impls()) {
      if (std::ranges::find(valid, impl) == valid.end()) valid.push_back(impl);
    }
  }
  std::vector<std::string> impls;
  for (const std::string& item : list_items(given)) {
    const std::string lower = to_lower(item);
    if (lower == "all") {
      impls.insert(impls.end(), valid.begin(), valid.end());
      continue;
    }
    const PeerLibrary* library = find_peer_library(lower);
    impls.push_back(library != nullptr ? library->name : lower);
    if (std::ranges::find(valid, impls.back()) == valid.end()) {
      throw usage_error(unknown_name("implementation", item, valid));
    }
  }
  return impls.empty() ? valid : impls;
}

}  // namespace warpgauge
