#pragma once

// Which of the peers' libraries a run would find.

#include <string>
#include <vector>

#include "core/peer_libraries.hpp"
#include "measure/spec/benchmark.hpp"

namespace warpgauge {

struct PeerStatus {
  const PeerLibrary* library = nullptr;
  bool is_found = false;
  std::string package;  ///< That it was found in.
  std::string version;  ///< Of that package.
};

/// The libraries that are peers of any of the benchmarks. It imports none of them. `python` is as
/// for find_python().
std::vector<PeerStatus> look_for_peers(const std::vector<const Benchmark*>& benchmarks,
                                       const std::string& python);

}  // namespace warpgauge
