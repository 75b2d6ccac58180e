#include "models/describe.hpp"

#include <fmt/format.h>

#include "core/text.hpp"

namespace warpgauge {

std::string describe_model(const Model& model) {
  std::string text = printable(model.name) + "\n";
  for (const Dim dim : kDims) {
    const std::optional<int64_t> value = model.find(dim);
    const bool of_experts = dim >= Dim::experts;
    const bool of_groups = dim >= Dim::expert_groups;
    if (!value && (of_groups || (of_experts && !model.find(Dim::experts)))) continue;
    text += fmt::format("  {:<18} {:>10}\n", to_string(dim),
                        value ? std::to_string(*value) : "not given");
  }
  for (const std::string& note : model.notes) text += fmt::format("  note: {}\n", printable(note));
  return text;
}

Json to_json(const Model& model) {
  Json json{{"name", model.name}};
  for (const Dim dim : kDims) {
    const std::optional<int64_t> value = model.find(dim);
    json[to_string(dim)] = value ? Json(*value) : Json();
  }
  json["notes"] = model.notes;
  return json;
}

}  // namespace warpgauge
