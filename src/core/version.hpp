#pragma once

namespace warpgauge {

const char* version();

/// The commit that was built, with "-dirty" if the tree had changes, or "unknown".
const char* commit();

}  // namespace warpgauge
