#include "report/sections/tiers.hpp"

#include "report/document/describe.hpp"
#include "report/document/language.hpp"

namespace warpgauge::report {

RowGroup tier_heading(const Case& each) {
  Params title;
  Params lists;
  for (const auto& [name, value] : each.rows.front()->params) {
    (name == "layers" || name == "types" ? lists : title).set(name, value);
  }
  return {describe_params(title), join_known({describe_context(each), to_string(lists)}, tr("; "))};
}

}  // namespace warpgauge::report
