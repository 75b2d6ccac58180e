#pragma once

// What a supervisor and its worker say to each other, as one line of JSON each.

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "core/error.hpp"
#include "core/result.hpp"
#include "measure/spec/settings.hpp"

namespace warpgauge {

/// From the supervisor. The answer is any number of Running, then Finished or Failed.
struct Request {
  std::string benchmark;
  Params params;
  std::vector<std::string> impls;
  Settings settings;
  bool rehearsal = false;                      ///< Only compile, and give no rows.
  std::map<std::string, std::string> plugins;  ///< The file of each implementation that is one.
};

/// A GPU, as it is before the worker has a context on it.
struct GpuSighting {
  DeviceInfo device;
  Metrics condition;
  bool is_busy = false;
};

/// A worker's first message.
struct Ready {
  Params software;
  std::map<std::string, std::string> missing;  ///< The peers that it cannot run, and why.
  std::optional<GpuSighting> gpu;              ///< From the worker of a health check.
};

/// Whose code runs from now on. Empty is the worker's own.
struct Running {
  std::string impl;
};

struct Finished {
  std::vector<Result> rows;
};

/// A worker's last message.
struct Failed {
  ErrorKind kind = ErrorKind::failed;
  std::string message;
};

using Reply = std::variant<Ready, Running, Finished, Failed>;

std::string encode(const Request& request);
std::string encode(const Reply& reply);
Request decode_request(std::string_view line);

/// A line that makes no sense comes from a damaged worker, and reads as Failed.
Reply decode_reply(std::string_view line);

}  // namespace warpgauge
