#pragma once

// For tests with real worker processes. fake_worker.cpp lists the misdeeds.

#include <thread>

#include "core/stopwatch.hpp"
#include "run/supervisor.hpp"
#include "support/helpers.hpp"

namespace warpgauge::testing {

using Words = std::vector<std::string>;

inline Words worker(Words script = {}) {
  script.insert(script.begin(),
                std::filesystem::read_symlink("/proc/self/exe").parent_path() / "fake_worker");
  return script;
}

inline Request request_for(const Words& impls, int64_t width = 8) {
  return {"op/add", {{"dtype", std::string("fp16")}, {"shape", Shape{width}}}, impls};
}

/// "cuda ok", for each row of op/add.
inline Words outcomes(const std::vector<Result>& rows, const std::string& benchmark = "op/add") {
  Words found;
  for (const Result& row : rows) {
    if (row.benchmark == benchmark) found.push_back(row.impl + " " + to_string(row.status));
  }
  return found;
}

template <class Condition>
bool soon(const Condition& condition) {
  const Stopwatch stopwatch;
  while (!condition() && stopwatch.elapsed_ms() < 20'000)
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  return condition();
}

/// A container may have no process that reaps orphans, so a zombie counts as gone.
inline bool is_gone(const std::string& pid) {
  std::string status;
  std::getline(std::ifstream("/proc/" + pid + "/stat"), status);
  return status.empty() || status.find(") Z ") != std::string::npos;
}

class Recovery : public ::testing::Test {
 protected:
  void TearDown() override {
    for (const char* verb : {"started ", "hanging "}) {
      for (const std::string& pid : logged(verb))
        EXPECT_TRUE(soon([&] { return is_gone(pid); })) << "worker " << pid << " lives on";
    }
  }

  /// The rest of each line of the workers' log that starts with `prefix`.
  [[nodiscard]] Words logged(const std::string& prefix) const {
    Words found;
    std::ifstream log(dir.path() / "worker.log");
    for (std::string line; std::getline(log, line);) {
      if (line.starts_with(prefix)) found.push_back(line.substr(prefix.size()));
    }
    return found;
  }

  [[nodiscard]] WorkerSetup setup(const Words& script, double timeout_s = 20) const {
    return {worker(script), dir.path() / "worker.log", timeout_s};
  }

  TempDir dir;
};

}  // namespace warpgauge::testing
