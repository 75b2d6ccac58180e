#pragma once

#include <span>
#include <string_view>

namespace warpgauge {

/// The machine code of a NAME.cubin.cu for one architecture.
struct Cubin {
  std::string_view name;
  std::string_view arch;  ///< "90a".
  std::string_view bytes;
};

/// The build writes its definition.
std::span<const Cubin> built_in_cubins();

}  // namespace warpgauge
