#pragma once

#include <string>
#include <string_view>

#include "core/stopwatch.hpp"

namespace warpgauge::cli {

/// To stdout. Throws if it cannot all be written.
void print(std::string_view text);

/// One line to stderr, in place of any progress that is showing.
void note(std::string_view text);

bool stdout_takes_colour();

/// One line on stderr that rewrites itself, if that is a terminal.
class Progress {
 public:
  Progress() = default;
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  /// A stage starts when `done` is 0. With a `total` of 0, it shows no count.
  void show(const std::string& doing, size_t done, size_t total);

 private:
  Stopwatch stage_;
};

}  // namespace warpgauge::cli
