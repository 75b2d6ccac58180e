#include "core/scratch_folder.hpp"

#include <cstdlib>
#include <string>
#include <thread>

#include "core/environment.hpp"
#include "core/error.hpp"
#include "core/files.hpp"

namespace warpgauge {

namespace fs = std::filesystem;

ScratchFolder::ScratchFolder() {
  const std::string chosen = environment("TMPDIR");
  std::string name = fs::absolute(chosen.empty() ? "/tmp" : chosen) / "warpgauge-XXXXXX";
  if (mkdtemp(name.data()) == nullptr)
    throw Error(ErrorKind::failed, system_failure("write", fs::path(name).parent_path()));
  path_ = name;
}

ScratchFolder::~ScratchFolder() {
  // A process that has just been killed may still finish making a file.
  constexpr int kAttempts = 20;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    std::error_code error;
    fs::remove_all(path_, error);
    if (!error) return;
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
}

}  // namespace warpgauge
