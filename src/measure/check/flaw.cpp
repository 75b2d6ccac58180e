#include "measure/check/flaw.hpp"

#include <bit>
#include <cmath>

#include "core/format.hpp"
#include "core/text.hpp"

namespace warpgauge {
namespace {

/// "7" in a matrix, and "[0, 3, 7]" in a tensor of more dimensions.
std::string row_name(const Shape& shape, int64_t row) {
  std::vector<std::string> indices(shape.size() - 1);
  for (size_t d = indices.size(); d-- > 0; row /= shape[d])
    indices[d] = std::to_string(row % shape[d]);
  return indices.size() == 1 ? indices.front() : fmt::format("[{}]", join(indices, ", "));
}

std::string place_of(const Shape& shape, const Findings& findings) {
  const auto first = static_cast<int64_t>(findings.first_bad);
  const auto last = static_cast<int64_t>(findings.last_bad);
  if (shape.size() < 2) return fmt::format("from {} to {}", first, last);
  const int64_t width = shape.back();
  const int64_t rows = last / width - first / width + 1;
  const auto columns = static_cast<int64_t>(findings.last_column - findings.first_column) + 1;
  std::string place = rows == 1 ? "in row " + row_name(shape, first / width)
                                : fmt::format("in rows {} to {}", row_name(shape, first / width),
                                              row_name(shape, last / width));
  if (columns < width)
    place += fmt::format(", columns {} to {}", findings.first_column, findings.last_column);
  const bool is_filled = 4 * static_cast<int64_t>(findings.count) >= 3 * rows * columns;
  if (!is_filled || rows * columns == element_count(shape)) return place;
  if (columns == width) return place + (rows == 1 ? ", like a lost row" : ", like lost rows");
  return place + (columns == 1 ? ", like a lost column" : ", like a lost tile");
}

std::string pattern_of(const Shape& shape, const Findings& findings) {
  std::string text =
      fmt::format("{} of {} elements are wrong, ", findings.count, element_count(shape));
  if (findings.zeros == findings.count) text += "all zeros, ";
  if (findings.nans == findings.count) text += "all NaN, as if never written, ";
  return text + place_of(shape, findings);
}

}  // namespace

Flaw flaw_in(const std::string& tensor, const Shape& shape, const Findings& findings) {
  const Mismatch bad{.tensor = tensor,
                     .index = static_cast<int64_t>(findings.first_bad),
                     .expected = findings.expected,
                     .found = findings.found,
                     .max_error = std::bit_cast<double>(findings.max_error_bits)};
  std::string reason = fmt::format("{}[{}] is {:.9g}", bad.tensor, bad.index, bad.found);
  reason += std::isnan(bad.expected) ? ", which cannot be right"
                                     : fmt::format(", expected {:.9g}; the largest error is {:.3g}",
                                                   bad.expected, bad.max_error);
  if (findings.count > 1) reason += "; " + pattern_of(shape, findings);
  return {reason, bad};
}

}  // namespace warpgauge
