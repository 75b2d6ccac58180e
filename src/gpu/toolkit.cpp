#include "gpu/toolkit.hpp"

#include "core/environment.hpp"
#include "core/error.hpp"
#include "core/filter.hpp"
#include "core/text.hpp"

namespace warpgauge {
namespace {

namespace fs = std::filesystem;

fs::path find_disassembler() {
  if (std::string chosen = environment("WARPGAUGE_NVDISASM"); !chosen.empty()) {
    if (is_program(chosen)) return chosen;
    throw unsupported_error("WARPGAUGE_NVDISASM: " + quote(chosen) + " is not a program");
  }
  // Set-up installs one only where the machine's own is missing or too old.
  fs::path installed = toolkit_roots("nvdisasm").back() / "bin/nvdisasm";
  if (is_program(installed)) return installed;
  if (const auto found = find_on_path("nvdisasm")) return *found;
  for (const fs::path& root : toolkit_roots("nvdisasm")) {
    if (is_program(root / "bin/nvdisasm")) return root / "bin/nvdisasm";
  }
  throw unsupported_error(
      "nvdisasm was not found; `tools/setup probes` installs it, or WARPGAUGE_NVDISASM names it");
}

}  // namespace

std::vector<fs::path> toolkit_roots(const std::string& part) {
  std::vector<fs::path> roots;
  for (const char* name : {"CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX"}) {
    if (const std::string root = environment(name); !root.empty()) roots.emplace_back(root);
  }
  roots.emplace_back("/usr/local/cuda");
  roots.push_back(cache_folder() / part / "nvidia/cu13");
  return roots;
}

std::string disassemble(std::string_view cubin) {
  return run_filter({find_disassembler(), "--print-code", "/dev/stdin"}, cubin);
}

}  // namespace warpgauge
