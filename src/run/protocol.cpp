#include "run/protocol.hpp"

#include "core/json.hpp"

namespace warpgauge {
namespace {

struct Encoder {
  Json operator()(const Ready& ready) const {
    Json json{{"type", "ready"}, {"software", to_json(ready.software)}, {"missing", ready.missing}};
    if (const auto& gpu = ready.gpu) {
      json["gpu"] = {
          {"device", to_json(gpu->device)}, {"condition", gpu->condition}, {"busy", gpu->is_busy}};
    }
    return json;
  }

  Json operator()(const Running& running) const {
    return {{"type", "running"}, {"impl", running.impl}};
  }

  Json operator()(const Finished& finished) const {
    Json rows = Json::array();
    for (const Result& row : finished.rows) rows.push_back(to_json(row));
    return {{"type", "finished"}, {"rows", rows}};
  }

  Json operator()(const Failed& failed) const {
    return {{"type", "failed"}, {"kind", failed.kind}, {"message", failed.message}};
  }
};

Ready ready_from(const Json& json) {
  Ready ready{params_from_json(json.at("software")), json.at("missing")};
  if (const auto gpu = json.find("gpu"); gpu != json.end())
    ready.gpu = {device_from_json(gpu->at("device")), gpu->at("condition"), gpu->at("busy")};
  return ready;
}

Reply reply_from(const Json& json) {
  const Json& type = json.at("type");
  if (type == "ready") return ready_from(json);
  if (type == "running") return Running{json.at("impl")};
  if (type == "failed") return Failed{json.at("kind"), json.at("message")};
  Finished finished;
  for (const Json& row : json.at("rows")) finished.rows.push_back(result_from_json(row));
  return finished;
}

}  // namespace

std::string encode(const Request& request) {
  return dump_json({{"benchmark", request.benchmark},
                    {"params", to_json(request.params)},
                    {"impls", request.impls},
                    {"timing", to_string(request.settings.timing)},
                    {"settings", to_json(request.settings.changed)},
                    {"rehearsal", request.rehearsal},
                    {"plugins", request.plugins}});
}

std::string encode(const Reply& reply) { return dump_json(std::visit(Encoder{}, reply)); }

Request decode_request(std::string_view line) {
  const Json json = parse_json(line);
  return {json.at("benchmark"),
          params_from_json(json.at("params")),
          json.at("impls"),
          Settings(parse_timing(json.at("timing").get<std::string>()),
                   params_from_json(json.at("settings"))),
          json.at("rehearsal"),
          json.at("plugins")};
}

Reply decode_reply(std::string_view line) {
  try {
    return reply_from(parse_json(line));
  } catch (const std::exception& error) {
    return Failed{ErrorKind::failed,
                  std::string("the worker's answer is damaged: ") + error.what()};
  }
}

}  // namespace warpgauge
