#include "core/environment.hpp"

#include <sched.h>
#include <unistd.h>

#include <cstdlib>

#include "core/text.hpp"

namespace warpgauge {

namespace fs = std::filesystem;

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

bool is_program(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored) && access(path.c_str(), X_OK) == 0;
}

std::optional<fs::path> find_on_path(const std::string& name) {
  for (const std::string& folder : split(environment("PATH"), ":")) {
    if (const fs::path place = fs::path(folder) / name; is_program(place))
      return fs::absolute(place);
  }
  return std::nullopt;
}

int usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

fs::path cache_folder() {
  if (std::string own = environment("WARPGAUGE_CACHE"); !own.empty()) return own;
  const std::string caches = environment("XDG_CACHE_HOME");
  return (caches.empty() ? fs::path(environment("HOME")) / ".cache" : fs::path(caches)) /
         "warpgauge";
}

}  // namespace warpgauge
