#include "models/architecture.hpp"

#include "core/data_files.hpp"
#include "core/json.hpp"

namespace warpgauge {
namespace {

/// The file, in which each row now also has all that it takes from the row that it is like.
Json resolved_table() {
  Json table = parse_json(data_file("architectures.json"));
  Json& rows = table.at("architectures");
  for (Json& row : rows) {
    Json resolved =
        row.contains("like") ? rows.at(row.at("like").get<std::string>()) : table.at("common");
    resolved.merge_patch(row);
    row = resolved;
  }
  return table;
}

const Json& table() {
  static const Json resolved = resolved_table();
  return resolved;
}

Formulas formulas_in(const Json& object) {
  Formulas formulas;
  for (const auto& [name, list] : object.items()) {
    if (const auto dim = find_dim(name)) formulas[*dim] = list.get<std::vector<std::string>>();
  }
  return formulas;
}

AttentionRules attention_in(const Json& object) {
  return {.defaults = &object.at("defaults"),
          .window = object.at("window").get<std::vector<std::string>>(),
          .local_layers = object.value("local_layers", ""),
          .other = object.value("other", ""),
          .is_encoder = object.value("is_encoder", false)};
}

}  // namespace

Architecture find_architecture(std::string_view model_type) {
  const Json& rows = table().at("architectures");
  const auto found = rows.find(std::string(model_type));
  const Json& row = found == rows.end() ? table().at("common") : *found;
  Architecture architecture{.name = std::string(model_type),
                            .is_known = found != rows.end(),
                            .like = row.value("like", ""),
                            .defaults = &row.at("defaults"),
                            .dims = formulas_in(row.at("dims")),
                            .sliding_dims = formulas_in(row.at("sliding_dims")),
                            .full_dims = formulas_in(row.at("full_dims")),
                            .unread = row.at("unread").get<std::set<std::string>>(),
                            .attention = attention_in(row.at("attention"))};
  for (const Json& trait : row.at("traits"))
    architecture.traits.insert(parse_trait(trait.get<std::string>()));
  return architecture;
}

}  // namespace warpgauge
