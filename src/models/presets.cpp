#include "models/presets.hpp"

#include "core/data_files.hpp"
#include "core/json.hpp"
#include "core/text.hpp"
#include "models/decoder_rules.hpp"

namespace warpgauge {
namespace {

const Json& rows() {
  static const Json table = parse_json(data_file("models.json"));
  return table.at("presets");
}

std::vector<AttentionKind> attention_in(const Json& row) {
  std::vector<AttentionKind> kinds;
  for (const int64_t window : row.value("windows", std::vector<int64_t>{0})) {
    kinds.push_back({.heads = row.at("heads"),
                     .kv_heads = row.at("kv_heads"),
                     .head_dim = row.at("head_dim"),
                     .window = window,
                     .softcap = row.value("softcap", 0.0)});
  }
  return kinds;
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
    model.other_attention = row.value("other_attention", model.other_attention);
    if (model.other_attention.empty()) model.attention = attention_in(row);
    const Config config = Config::parse(dump_json(row.at("config")));
    read_decoder(config, config.text("model_type"), model.decoder);
    for (const AttentionKind& kind : model.attention)
      model.decoder.local += kind.window > 0 ? '1' : '0';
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
