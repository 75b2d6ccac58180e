#include "kernels/ternary/suite.hpp"

#include <algorithm>
#include <bit>
#include <limits>
#include <utility>

#include "core/error.hpp"
#include "core/format.hpp"
#include "core/text.hpp"

namespace warpgauge::ternary {

std::vector<NativeImpl> tiers(Kernel (*bind)(const Params&, Tier)) {
  const auto tier = [&](const char* name, Tier which) {
    return NativeImpl{name, [=](const Params& params) { return bind(params, which); }};
  };
  return {tier("naive", Tier::naive), tier("warp", Tier::warp), tier("ptx", Tier::ptx)};
}

Parameter choice_of(std::string name, std::string help, std::vector<std::string> choices) {
  help += ": " + join(choices, ", ");
  const std::string initial = choices.front();
  return {.name = std::move(name),
          .initial = initial,
          .help = std::move(help),
          .choices = std::move(choices)};
}

std::vector<Params> with_each(const Parameter& parameter, const std::vector<Params>& cases) {
  std::vector<Params> all;
  for (const std::string& choice : parameter.choices) {
    for (const Params& params : cases) all.emplace_back(params).set(parameter.name, choice);
  }
  return all;
}

std::vector<Params> of_shapes(const std::vector<Shape>& shapes) {
  std::vector<Params> cases;
  cases.reserve(shapes.size());
  for (const Shape& shape : shapes) cases.push_back({{"shape", shape}});
  return cases;
}

const Shape& matrix_shape(const Params& params, const std::string& meaning, int64_t step) {
  const Shape& shape = params.shape();
  if (shape.size() != 2 || std::ranges::min(shape) < 1 ||
      std::ranges::max(shape) > std::numeric_limits<int32_t>::max())
    throw usage_error("the shape is " + meaning + ", each from 1 to 2^31 - 1");
  if (shape[1] % step != 0)
    throw usage_error(
        fmt::format("the shape is {}, and the second must be a multiple of {}", meaning, step));
  return shape;
}

Input random_words(std::string name, int64_t rows, int64_t words) {
  return {std::move(name),
          DType::int32,
          {rows, words},
          {.kind = Fill::Kind::uniform, .offset = -0x1p31F, .limit = int64_t{1} << 32}};
}

Input packed_input(std::string name, int64_t rows, int64_t width) {
  return random_words(std::move(name), rows, width / 16);
}

std::string note_of_bound(double relative_error) {
  return fmt::format("the relative error of each result is checked against a bound of {:.1e}",
                     relative_error);
}

int lanes_for(int64_t chunks, int each, int most) {
  // Two lanes fill a sector.
  const auto lanes =
      std::bit_floor<uint64_t>(std::max(chunks / each, std::min<int64_t>(chunks, 2)));
  return static_cast<int>(std::clamp<uint64_t>(lanes, 1, most));
}

}  // namespace warpgauge::ternary
