#pragma once

#include <functional>
#include <memory>

#include "measure/implementation.hpp"
#include "warpgauge/warpgauge.h"

namespace warpgauge::api {

/// wg_bench_run() for any kind of implementation. `about` may set "impl", and replace the
/// parameters of the row.
wg_result* bench(const wg_bench* spec, const Params& about,
                 const std::function<std::unique_ptr<Implementation>()>& create);

}  // namespace warpgauge::api
