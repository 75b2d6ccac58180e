#include "report/write/pdf/table_fit.hpp"

#include <algorithm>

#include "core/format.hpp"
#include "core/text.hpp"
#include "report/write/characters.hpp"

namespace warpgauge::report {
namespace {

/// These three are as in data/report/print.css.
constexpr double kProseEms = 13;
constexpr double kPaddingEms = 0.9;
constexpr double kTableScale = 0.85;

/// A row's label of one word, such as an instruction, stays whole up to this width.
constexpr double kNameEms = 20;

/// Leaves room for bold type.
constexpr double kSlack = 1.04;

double widest_word_ems(std::string_view text) {
  double widest = 0;
  for (const std::string& word : split(text, " ")) widest = std::max(widest, width_in_ems(word));
  return widest;
}

}  // namespace

std::string_view TableFit::add(size_t column, std::string_view text, bool is_heading) {
  const double ems = is_heading ? widest_word_ems(text) : width_in_ems(text);
  if (column >= least_ems_.size()) least_ems_.resize(column + 1);
  const bool is_name = column == 0 && ems <= kNameEms && text.find(' ') == std::string_view::npos;
  const bool breaks = ems > kProseEms && !is_name;
  least_ems_[column] = std::max(least_ems_[column], breaks ? kProseEms : ems);
  return breaks ? "prose" : "";
}

double TableFit::least_width_ems() const {
  double ems = 0;
  for (const double least : least_ems_) ems += (kSlack * least) + kPaddingEms;
  return ems;
}

double TableFit::copies_across(const PageLayout& layout) const {
  const double ems = std::max(least_width_ems(), kPaddingEms);
  return layout.text_width() / (ems * kTableScale * layout.font_size);
}

std::string TableFit::tag(const PageLayout& layout) const {
  const double ems = least_width_ems();
  if (ems * kTableScale * layout.font_size <= layout.text_width()) return "<table>";
  return fmt::format(R"(<table style="font-size:{:.2f}pt">)", layout.text_width() / ems);
}

}  // namespace warpgauge::report
