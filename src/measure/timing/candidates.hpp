#pragma once

// A library has many kernels for one case. Its row is that of the fastest.

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "measure/rig.hpp"
#include "measure/spec/implementation.hpp"
#include "measure/spec/settings.hpp"

namespace warpgauge {

/// The first of `kernels`, with the others and their own candidates as its candidates, and a
/// workspace that serves them all.
Kernel as_candidates(std::vector<Kernel> kernels);

/// `kernel` with the same change to it and to each candidate.
Kernel for_each_candidate(Kernel kernel, const std::function<void(Kernel&)>& change);

/// Times each as its row will be timed, and gives the place of the fastest. One that refuses the
/// calls is passed over, and if all do, the first refusal is thrown.
size_t find_fastest(Rig& rig, std::span<const std::unique_ptr<Implementation>> field,
                    std::span<const Call> sets, Timing timing, int64_t calls);

}  // namespace warpgauge
