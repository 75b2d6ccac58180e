#include "run/precompile.hpp"

#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <list>

#include "core/environment.hpp"
#include "core/numbers.hpp"
#include "core/stopwatch.hpp"

namespace warpgauge {
namespace {

/// A worker with PyTorch and a CUDA context takes up to this much of the host and of the card.
constexpr int64_t kWorkerBytes = 3 * kGiB;
constexpr double kStartAllowanceS = 120;

int64_t usable_host_bytes() {
  const int64_t installed_bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  int64_t allowed_bytes = 0;
  std::ifstream("/sys/fs/cgroup/memory.max") >> allowed_bytes;
  return allowed_bytes > 0 ? std::min(allowed_bytes, installed_bytes) : installed_bytes;
}

struct Compiler {
  explicit Compiler(const WorkerSetup& setup) : process(setup.command, setup.log) {}

  Process process;
  Stopwatch silence;
  bool has_request = false;
};

}  // namespace

int compile_worker_count(size_t compilations, int64_t gpu_memory_bytes) {
  constexpr int64_t kMostWorkers = 16;
  const int64_t count =
      std::min({kMostWorkers, int64_t{usable_cores()} - 1, static_cast<int64_t>(compilations / 2),
                usable_host_bytes() / 2 / kWorkerBytes, gpu_memory_bytes / kWorkerBytes});
  return count >= 3 ? static_cast<int>(count) : 0;
}

void precompile(const WorkerSetup& setup, int count, const std::vector<Request>& requests,
                const std::function<void(size_t done)>& on_progress) {
  std::list<Compiler> compilers;
  for (int i = 0; i < count; ++i) compilers.emplace_back(setup);
  size_t next = 0;
  size_t done = 0;

  const auto is_finished = [&](Compiler& compiler) {
    Channel& channel = compiler.process.channel();
    while (const auto line = channel.receive(0)) {
      compiler.silence = {};
      const Reply reply = decode_reply(*line);
      if (std::holds_alternative<Running>(reply)) continue;
      if (std::exchange(compiler.has_request, false)) on_progress(++done);
      if (std::holds_alternative<Failed>(reply) || next == requests.size()) return true;
      Request request = requests[next++];
      request.rehearsal = true;
      channel.send(encode(request));
      compiler.has_request = true;
    }
    const double limit_s = setup.timeout_s + (compiler.has_request ? 0 : kStartAllowanceS);
    return !channel.is_open() || compiler.silence.elapsed_ms() > limit_s * 1e3;
  };

  on_progress(0);
  while (!compilers.empty()) {
    std::vector<const Channel*> channels;
    for (Compiler& compiler : compilers) channels.push_back(&compiler.process.channel());
    Channel::wait_for_any(channels);
    compilers.remove_if(is_finished);
  }
}

}  // namespace warpgauge
