#pragma once

// JSON is slow to compile, so only .cpp files that read or write it include this header.

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

#include "core/params.hpp"
#include "core/result.hpp"

namespace warpgauge {

using Json = nlohmann::ordered_json;

constexpr int kMaxJsonDepth = 64;

/// The longest row of results has a million samples, and the index of each as throttled.
constexpr size_t kMaxJsonValues = 2'100'000;

/// An object keeps its keys in a list, so finding one takes time linear in their number.
constexpr size_t kMaxJsonKeys = 10'000;

/// Throws a usage error that gives the position, or names the limit that the text is past. A reader
/// that looks up only a fixed set of keys may allow more in an object.
Json parse_json(std::string_view text, size_t max_keys = kMaxJsonKeys);

/// Strict JSON, on one line unless `indent` is given. Invalid UTF-8 is replaced.
std::string dump_json(const Json& json, int indent = -1);

Json to_json(const Value& value);
Json to_json(const Params& params);
Json to_json(const DeviceInfo& device);
Json to_json(const Origin& origin);
Json to_json(const StepInfo& step);
Json to_json(const std::vector<StepUse>& uses);

/// The rows of results.jsonl.
Json to_json(const RunInfo& run);
Json to_json(const Result& result);

/// The keys of a result that say what it is: kind, role, flags and plugin.
Json facts_json(const Result& result);

/// These ignore keys that they do not know, and throw a usage error that names a bad one.
Params params_from_json(const Json& json);
DeviceInfo device_from_json(const Json& json);
RunInfo run_from_json(const Json& json);
Result result_from_json(const Json& json);

}  // namespace warpgauge
