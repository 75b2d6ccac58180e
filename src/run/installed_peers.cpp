#include "run/installed_peers.hpp"

#include <algorithm>

#include "core/json.hpp"
#include "run/launcher.hpp"
#include "run/process.hpp"

namespace warpgauge {
namespace {

constexpr double kTimeoutS = 30;

/// By the peers' names. A Python without PyTorch, or that gives no answer, can run none.
Json builds_in(const std::string& asked) {
  const auto python = find_python(asked);
  if (!python) return Json::object();
  Process process(python_command(*python, "_installed", ""), "/dev/null");
  return parse_json(process.channel().receive(kTimeoutS).value_or("{}"));
}

}  // namespace

std::vector<PeerStatus> look_for_peers(const std::vector<const Benchmark*>& benchmarks,
                                       const std::string& python) {
  std::vector<PeerStatus> peers;
  for (const PeerLibrary& library : peer_libraries()) {
    const auto has = [&](const Benchmark* benchmark) { return library.has(benchmark->name); };
    if (std::ranges::any_of(benchmarks, has)) peers.push_back({.library = &library});
  }
  if (peers.empty()) return peers;
  const Json builds = builds_in(python);
  for (PeerStatus& peer : peers) {
    if (const auto build = builds.find(peer.library->name); build != builds.end())
      peer = {peer.library, true, build->at("package"), build->at("version")};
  }
  return peers;
}

}  // namespace warpgauge
