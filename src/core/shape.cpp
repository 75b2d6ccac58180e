#include "core/shape.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "core/format.hpp"
#include "core/numbers.hpp"
#include "core/text.hpp"
#include "core/thousands.hpp"

namespace warpgauge {
namespace {

constexpr size_t kMostShapes = 100'000;
constexpr size_t kLongestText = 1000;

void replace_all(std::string& text, std::string_view from, std::string_view to) {
  for (size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
}

/// "16,384" is two dimensions to one user and one to another. In brackets it is a program's list,
/// unless spaces show that other commas part the dimensions.
void refuse_thousands(std::string_view body, bool in_brackets) {
  if (in_brackets && body.find(", ") == std::string_view::npos) return;
  const std::vector<DigitGroups> doubtful = find_digit_groups(body, ", ");
  if (doubtful.empty()) return;
  const auto& [whole, before, after] = doubtful.front();
  throw usage_error(fmt::format(
      "{} could be one number or two; write {}{} without separators of thousands, or {}x{}",
      quote(whole), before, after, before, after));
}

std::vector<std::string> split_dimensions(std::string_view text) {
  std::string body = with_plain_spaces(to_lower(trim(text)));
  replace_all(body, "\xc3\x97", "x");  // The multiplication sign.
  if (body.starts_with("torch.size")) body.erase(0, body.find('('));
  const size_t size_with_brackets = body.size();
  while (body.size() >= 2 && ((body.front() == '[' && body.back() == ']') ||
                              (body.front() == '(' && body.back() == ')'))) {
    body = std::string(trim(std::string_view(body).substr(1, body.size() - 2)));
    if (body.ends_with(',')) body.pop_back();  // Python writes (4096,).
  }
  const bool has_times = body.find_first_of("x*") != std::string::npos;
  if (has_times && body.find(',') != std::string::npos) {
    throw usage_error("it mixes 'x' and ','; give one shape at a time, without separators of " +
                      std::string("thousands"));
  }
  refuse_thousands(body, body.size() < size_with_brackets);
  if (has_times || body.find_first_of(",;") != std::string::npos) return split(body, "x*,;");
  std::vector<std::string> words = split(body, " \t");
  std::erase(words, "");
  return words;
}

int64_t parse_extent(std::string_view text) {
  if (text.empty()) throw usage_error("a dimension is missing");
  if (text.size() > 1 && text[0] == '0' && text[1] >= '0' && text[1] <= '9') {
    throw usage_error(quote(text) +
                      " starts with 0; write numbers without separators of thousands");
  }
  const int64_t extent = parse_integer(text);
  if (extent < 1) throw usage_error("each dimension must be at least 1");
  return extent;
}

std::vector<int64_t> parse_extents(std::string_view text) {
  const size_t dots = text.find("..");
  if (dots == std::string_view::npos) return {parse_extent(text)};
  const int64_t first = parse_extent(trim(text.substr(0, dots)));
  const int64_t last = parse_extent(trim(text.substr(dots + 2)));
  if (first > last) throw usage_error("the range " + quote(text) + " runs backwards");
  std::vector<int64_t> extents{first};
  while (extents.back() < last) {
    extents.push_back(extents.back() > last / 2 ? last : extents.back() * 2);
  }
  return extents;
}

std::vector<Shape> expand(const std::vector<std::string>& dimensions) {
  if (dimensions.empty()) throw usage_error("it has no dimensions");
  if (dimensions.size() > kMaxRank) {
    throw usage_error(fmt::format("it has more than {} dimensions", kMaxRank));
  }
  std::vector<Shape> shapes{{}};
  for (const std::string& dimension : dimensions) {
    const std::vector<int64_t> extents = parse_extents(dimension);
    if (shapes.size() * extents.size() > kMostShapes) {
      throw usage_error(fmt::format("its ranges give more than {} shapes", kMostShapes));
    }
    std::vector<Shape> longer;
    for (const Shape& shape : shapes) {
      for (const int64_t extent : extents) longer.emplace_back(shape).push_back(extent);
    }
    shapes = std::move(longer);
  }
  element_count(shapes.back());
  return shapes;
}

}  // namespace

int64_t element_count(const Shape& shape) {
  int64_t count = 1;
  for (const int64_t extent : shape) count = checked_mul(count, extent);
  return count;
}

int64_t row_count(const Shape& shape) {
  return shape.empty() ? 1 : element_count(Shape(shape.begin(), shape.end() - 1));
}

std::string to_string(const Shape& shape) {
  std::vector<std::string> extents;
  for (const int64_t extent : shape) extents.push_back(std::to_string(extent));
  return join(extents, "x");
}

std::vector<Shape> parse_shapes(std::string_view text) {
  return with_context("shape " + quote(text), [&] {
    if (text.size() > kLongestText) {
      throw usage_error(fmt::format("it is too long: the limit is {} bytes", kLongestText));
    }
    return expand(split_dimensions(text));
  });
}

}  // namespace warpgauge
