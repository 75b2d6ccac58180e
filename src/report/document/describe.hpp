#pragma once

// Rows, cases and runs in words.

#include <string>
#include <string_view>
#include <vector>

#include "core/datasheet.hpp"
#include "core/result.hpp"
#include "report/document/document.hpp"
#include "results/grouping.hpp"
#include "results/subset.hpp"

namespace warpgauge::report {

/// Those of `parts` that are not empty.
std::string join_known(std::vector<std::string> parts, std::string_view separator);

/// Whether it has its primary figure. A row that failed has none, whatever its metrics hold.
bool has_primary(const Result& row);

/// "fp16 16x4096 k=50", "mix=copy size=2 GiB".
std::string describe_params(const Params& params);

/// Less the values that the benchmark declares to change nothing, such as `window=0`.
Params without_neutral(std::string_view benchmark, const Params& params);

/// The row's parameters, less those.
std::string describe_case(const Result& row);

/// "fp32 accumulation on tensor cores". Empty for a case that has no such parameters.
std::string describe_arithmetic(const Params& params);

/// What else sets a case apart: "qwen3-8b (tokens × hidden); cold timing; pdl=off".
std::string describe_context(const Case& described);

/// "out of memory", in its tone.
Cell describe_status(Status status);

/// Why a row has no figures: its status and reason, or its notes if it is ok.
Cell describe_status(const Result& row);

/// "12 ok, 1 wrong", in the tone of the worst.
Cell describe_counts(const std::vector<const Result*>& rows);

/// That a page has only some of the results, and whether any of the rest failed.
Paragraph describe_left_out(const LeftOut& left_out);

/// "a recording", or who published it. Empty for a run that is no reference.
std::string describe_provenance(const std::string& run_id);

/// The name of the card, or of the run if that is all there is.
std::string describe_run(const RunRows& run);

/// "sm_90, 132 SMs, 85 GB, 50 MiB L2, up to 1,980 MHz", less what is not known.
std::string describe_device(const DeviceInfo& device);

/// "driver 580.1, torch 2.11".
std::string describe_software(const Params& software);

/// For a column of peaks: a card that no datasheet lists has peaks derived from its attributes.
std::string title_of(const Peaks& peaks);

}  // namespace warpgauge::report
