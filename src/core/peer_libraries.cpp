#include "core/peer_libraries.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <tuple>

#include "core/data_files.hpp"
#include "core/json.hpp"

namespace warpgauge {
namespace {

struct NativePeer {
  std::string_view name;
  std::string_view family;
};

constexpr std::array kNativePeers{NativePeer{"cublas", "cuBLASLt"}, NativePeer{"cutlass", ""},
                                  NativePeer{"cusolver", "cuSOLVER"}};

std::vector<PeerLibrary> read_descriptors() {
  constexpr std::string_view kFolder = "peers/";
  std::vector<PeerLibrary> libraries;
  for (const DataFile& file : data_files()) {
    if (!file.name.starts_with(kFolder)) continue;
    const Json json = parse_json(file.text);
    libraries.push_back(
        {.name = std::string(file.name.substr(kFolder.size())),
         .title = json.at("title"),
         .install = json.value("install", "pip install " + json.value("package", "")),
         .aliases = json.value("aliases", std::vector<std::string>()),
         .benchmarks = json.at("benchmarks"),
         .unpaged = json.value("unpaged", std::vector<std::string>()),
         .compiles = json.value("compiles", false),
         .is_our_code = json.value("our_code", false),
         .is_optional = json.value("optional", false),
         .family = json.value("family", json.value("title", "")),
         .rare_spread = json.value("rare_spread", 0.0)});
  }
  std::ranges::sort(libraries, {},
                    [](const PeerLibrary& each) { return std::tie(each.is_optional, each.name); });
  return libraries;
}

}  // namespace

bool PeerLibrary::has(const std::string& benchmark) const {
  return std::ranges::any_of(benchmarks, [&](const std::string& glob) {
    return fnmatch(glob.c_str(), benchmark.c_str(), 0) == 0;
  });
}

const std::vector<PeerLibrary>& peer_libraries() {
  static const std::vector<PeerLibrary> libraries = read_descriptors();
  return libraries;
}

const PeerLibrary* find_peer_library(std::string_view name) {
  for (const PeerLibrary& library : peer_libraries()) {
    if (library.name == name || std::ranges::count(library.aliases, name) > 0) return &library;
  }
  return nullptr;
}

bool is_peer_name(std::string_view impl) {
  return std::ranges::count(kNativePeers, impl, &NativePeer::name) > 0 ||
         find_peer_library(impl) != nullptr;
}

std::string_view peer_family(std::string_view impl) {
  if (const PeerLibrary* library = find_peer_library(impl)) return library->family;
  const auto* native = std::ranges::find(kNativePeers, impl, &NativePeer::name);
  return native == kNativePeers.end() ? "" : native->family;
}

std::vector<std::string> peer_families() {
  std::vector<std::string> families;
  const auto add = [&](std::string_view family) {
    if (!family.empty() && std::ranges::count(families, family) == 0) families.emplace_back(family);
  };
  for (const PeerLibrary& library : peer_libraries()) add(library.family);
  for (const NativePeer& peer : kNativePeers) add(peer.family);
  return families;
}

}  // namespace warpgauge
