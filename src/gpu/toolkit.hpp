#pragma once

// The parts of the CUDA toolkit that are used at run time, if they are there.

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace warpgauge {

/// The folders, each with bin/ or lib/, where a part may be: the user's toolkit, then set-up's.
std::vector<std::filesystem::path> toolkit_roots(const std::string& part);

/// nvdisasm's listing of the code in a cubin. Throws an unsupported error if there is no nvdisasm.
std::string disassemble(std::string_view cubin);

}  // namespace warpgauge
