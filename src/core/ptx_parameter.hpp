#pragma once

namespace warpgauge {

/// Its value is code, whose commas and capitals matter. So it takes the rest of its `--set`, as
/// typed.
constexpr const char* kPtxParameter = "ptx";

}  // namespace warpgauge
