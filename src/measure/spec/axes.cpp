#include "measure/spec/axes.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <set>

#include "core/numbers.hpp"
#include "core/text.hpp"

namespace warpgauge {

Parameter swept(std::string name, std::vector<std::string> choices) {
  constexpr size_t kMostListed = 12;
  std::string help = choices.size() > kMostListed ? "one of " + std::to_string(choices.size()) +
                                                        ", such as " + choices.front()
                                                  : join(choices, ", ");
  return {std::move(name), std::string(), std::move(help), true, std::move(choices)};
}

Parameter swept(std::string name, std::string help, IntegerRange range) {
  return {std::move(name), range.least, std::move(help), true, {}, range};
}

std::vector<int64_t> octaves(int64_t first, int64_t last, int64_t per_octave, int64_t multiple) {
  std::set<int64_t> values;
  const auto add = [&](int64_t value) {
    if (value >= first && value <= last) values.insert(value);
  };
  add(round_up(first, multiple));
  add(last / multiple * multiple);
  for (auto base = static_cast<int64_t>(std::bit_floor<uint64_t>(std::max<int64_t>(first, 1)));
       base <= last; base *= 2) {
    for (int64_t i = 0; i < per_octave; ++i)
      add((base + base * i / per_octave) / multiple * multiple);
  }
  return {values.begin(), values.end()};
}

std::vector<int64_t> counting(int64_t first, int64_t last) {
  std::vector<int64_t> values(std::max<int64_t>(last - first + 1, 0));
  std::iota(values.begin(), values.end(), first);
  return values;
}

std::vector<int64_t> sweep_sizes(const Parameter& size, int64_t first, int64_t last,
                                 int64_t per_octave, const Settings& settings) {
  const IntegerRange range = size.range.value_or(IntegerRange{1, last});
  std::vector<int64_t> sizes =
      octaves(std::clamp(settings.min_bytes.value_or(first), range.least, range.most + 1),
              std::min(settings.max_bytes.value_or(last), range.most),
              settings.per_octave.value_or(per_octave), range.multiple);
  std::erase_if(sizes, [&](int64_t value) { return !range.holds(value); });
  return sizes;
}

}  // namespace warpgauge
