#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "core/format.hpp"
#include "core/json.hpp"
#include "core/text.hpp"
#include "measure/spec/settings.hpp"
#include "run/aliases.hpp"
#include "run/catalogue.hpp"
#include "run/installed_peers.hpp"

namespace warpgauge::cli {
namespace {

std::string describe(const Parameter& parameter, bool with_default = true) {
  return fmt::format("    {:24} {}\n",
                     parameter.name + "=" +
                         (with_default && !parameter.is_swept ? to_string(parameter.initial) : ""),
                     parameter.help);
}

std::string describe(const Benchmark& benchmark) {
  const std::vector<std::string> dtypes = dtype_names(benchmark);
  std::string text = fmt::format("{:28} {}\n", benchmark.name, benchmark.summary);
  if (const auto aliases = aliases_of(benchmark); !aliases.empty())
    text += "    also called " + join(aliases, ", ") + "\n";
  if (!benchmark.probe)
    text += fmt::format("    {}{}; bytes: {}; FLOPs: {}\n", join(benchmark.impls(), ", "),
                        dtypes.empty() ? "" : " in " + join(dtypes, ", "), benchmark.bytes_formula,
                        benchmark.flops_formula);
  for (const Parameter& parameter : benchmark.parameters) text += describe(parameter);
  return text;
}

std::string describe(const PeerStatus& peer) {
  return fmt::format("    {:14} {:17} {}\n", peer.library->name, peer.library->title,
                     peer.is_found ? printable(peer.package + " " + peer.version)
                                   : "not found; " + peer.library->install);
}

Json libraries_json(const std::string& benchmark, const std::vector<PeerStatus>& peers) {
  Json all = Json::array();
  for (const PeerStatus& peer : peers) {
    if (!peer.library->has(benchmark)) continue;
    Json& json = all.emplace_back(Json{
        {"impl", peer.library->name}, {"title", peer.library->title}, {"found", peer.is_found}});
    if (peer.is_found) {
      json.update({{"package", peer.package}, {"version", peer.version}});
    } else {
      json["install"] = peer.library->install;
    }
  }
  return all;
}

}  // namespace

int execute(const ListOptions& options) {
  const std::vector<const Benchmark*> benchmarks = select_benchmarks(options.patterns);
  const std::vector<PeerStatus> peers = look_for_peers(benchmarks, options.python);
  if (options.json) {
    Json list = parse_json(catalogue_json(benchmarks));
    for (Json& entry : list) {
      Json libraries = libraries_json(entry.at("name"), peers);
      entry["libraries"] = std::move(libraries);
    }
    print(dump_json(list, 2) + "\n");
    return 0;
  }
  std::string text;
  for (const Benchmark* benchmark : benchmarks) text += describe(*benchmark);
  text += "\nn: elements of the shape; w: its last dimension; s: bytes of the type.\n";
  text += "A probe sweeps each parameter that has no default, unless it is given.\n";
  text += "--set changes the parameters above, and for any benchmark:\n";
  for (const Parameter& parameter : measurement_parameters()) {
    text += describe(parameter, parameter.initial != Value(0.0));
  }
  if (!peers.empty()) text += "\nPeers in Python:\n";
  for (const PeerStatus& peer : peers) text += describe(peer);
  print(text);
  return 0;
}

}  // namespace warpgauge::cli
