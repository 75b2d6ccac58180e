#pragma once

// The peers. Each that runs in the Python worker is a file of python/warpgauge/_peers/libraries,
// whose descriptor the build embeds, so that planning starts no Python.

#include <string>
#include <string_view>
#include <vector>

namespace warpgauge {

/// As a table's baseline: in each case, the peer that is fastest.
constexpr const char* kBestPeer = "the best peer";

struct PeerLibrary {
  std::string name;
  std::string title;
  std::string install;  ///< The command that brings it.
  std::vector<std::string> aliases;
  std::vector<std::string> benchmarks;  ///< Globs over full names.
  std::vector<std::string> unpaged;     ///< Those where it reads a KV cache without pages.
  bool compiles = false;                ///< Its kernels compile when they are first called.
  bool is_our_code = false;             ///< It is held to the tolerance of our own kernels.
  bool is_optional = false;  ///< If it is not installed, it has rows only where it is asked for.
  std::string family;        ///< A report compares ours with the fastest peer of each family.
  double rare_spread = 0;    ///< How much slower a very few of its rows are when it compiles again.

  [[nodiscard]] bool has(const std::string& benchmark) const;
};

/// By name, with the optional ones last.
const std::vector<PeerLibrary>& peer_libraries();

/// By its name or an alias. Null if there is none.
const PeerLibrary* find_peer_library(std::string_view name);

/// Whether `impl` is one of those, or a peer that is built into the library.
bool is_peer_name(std::string_view impl);

/// "PyTorch". Empty if `impl` is no peer, or one that reports count only towards the best peer.
std::string_view peer_family(std::string_view impl);

/// Each once, in the order of a report.
std::vector<std::string> peer_families();

}  // namespace warpgauge
