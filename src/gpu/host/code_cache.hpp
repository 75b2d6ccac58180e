#pragma once

#include <string>

namespace warpgauge {

/// A cubin, and the disassembler's reading of those very bytes.
struct CompiledCode {
  std::string cubin;
  std::string listing;
  std::string why_no_listing;
};

/// compile_cubin() and disassemble(), through a cache on disk. A cache that is damaged, or cannot
/// be written, only costs time.
CompiledCode compile_and_list(const std::string& source, const std::string& arch);

}  // namespace warpgauge
