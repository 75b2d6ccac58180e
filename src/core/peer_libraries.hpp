#pragma once

// The peers that run in the Python worker. Each is a file of python/warpgauge/_peers/libraries,
// whose descriptor the build embeds, so that planning starts no Python.

#include <string>
#include <string_view>
#include <vector>

namespace warpgauge {

struct PeerLibrary {
  std::string name;
  std::vector<std::string> aliases;
  std::vector<std::string> benchmarks;  ///< Globs over full names.
  bool compiles = false;                ///< Its kernels compile when they are first called.
  bool is_our_code = false;             ///< It is held to the tolerance of our own kernels.
  bool is_optional = false;  ///< If it is not installed, it has rows only where it is asked for.

  [[nodiscard]] bool has(const std::string& benchmark) const;
};

/// By name, with the optional ones last.
const std::vector<PeerLibrary>& peer_libraries();

/// By its name or an alias. Null if there is none.
const PeerLibrary* find_peer_library(std::string_view name);

}  // namespace warpgauge
