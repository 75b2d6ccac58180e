#include "report/tiers.hpp"

#include "core/text.hpp"
#include "report/describe.hpp"
#include "report/language.hpp"

namespace warpgauge::report {

RowGroup tier_heading(const Case& each) {
  Params title;
  Params lists;
  for (const auto& [name, value] : each.rows.front()->params) {
    (name == "layers" || name == "types" ? lists : title).set(name, value);
  }
  std::vector<std::string> parts{describe_context(each), to_string(lists)};
  std::erase(parts, "");
  return {describe_params(title), join(parts, tr("; "))};
}

}  // namespace warpgauge::report
