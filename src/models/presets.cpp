#include "models/presets.hpp"

#include "core/data_files.hpp"
#include "core/json.hpp"
#include "core/text.hpp"

namespace warpgauge {
namespace {

const Json& rows() {
  static const Json table = parse_json(data_file("models.json"));
  return table.at("presets");
}

}  // namespace

std::optional<Model> find_preset(std::string_view name) {
  for (const Json& row : rows()) {
    Model model{.name = row.at("name")};
    if (to_lower(model.name) != to_lower(trim(name))) continue;
    for (const Dim dim : kDims) {
      if (row.contains(to_string(dim))) model.dims[dim] = row.at(to_string(dim));
    }
    for (const std::string& trait : row.value("traits", std::vector<std::string>{}))
      model.traits.insert(parse_trait(trait));
    model.unread = row.value("unread", model.unread);
    model.notes = row.value("notes", model.notes);
    return model;
  }
  return std::nullopt;
}

std::vector<std::string> preset_names() {
  std::vector<std::string> names;
  for (const Json& row : rows()) names.push_back(row.at("name"));
  return names;
}

}  // namespace warpgauge
