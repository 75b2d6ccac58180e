// A worker that needs no GPU, and misbehaves as its arguments say.
//
//   start=MISDEED   in place of saying that it is ready
//   IMPL=MISDEED    when that implementation's turn comes; IMPL@SHAPE for one shape only
//   own=MISDEED     before any implementation's turn
//   missing=IMPL,.. says that it cannot run those peers
//   gpu=UUID        says that it sees that GPU, which is idle unless `busy` is given
//   BENCHMARK=MISDEED   when it is asked for that benchmark
//   busy_in=BENCHMARK   marks its rows as measured on a busy GPU
//   no_load         takes no time for the tensor load
//   slow_gpu=N      in transfer/peer_copy, the copies of that GPU have a quarter of the rate
//   lose_a_row      leaves the last row out of each answer
//
// It prints "started PID", and a line for each request, which the supervisor puts in its log.

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <limits>
#include <map>
#include <string>

#include "core/health_rows.hpp"
#include "core/marks.hpp"
#include "core/stopwatch.hpp"
#include "core/text.hpp"
#include "measure/blank_row.hpp"
#include "run/channel.hpp"
#include "run/protocol.hpp"
#include "run/supervisor.hpp"

namespace warpgauge {
namespace {

void say(const std::string& line) { write_all(STDOUT_FILENO, line + "\n"); }

[[noreturn]] void hang() {
  say("hanging " + std::to_string(getpid()));
  while (true) pause();
}

/// Like the real load, it says all along that it is alive.
void load(int64_t time_ms, const Channel& channel) {
  for (const Stopwatch stopwatch; stopwatch.elapsed_ms() < static_cast<double>(time_ms);) {
    usleep(20'000);
    channel.send(encode(Running{}));
  }
}

void commit(const std::string& misdeed, const Channel& channel) {
  if (misdeed == "crash") {
    std::signal(SIGSEGV, SIG_DFL);  // AddressSanitizer would catch it, and exit.
    std::raise(SIGSEGV);
  }
  if (misdeed == "exit") _exit(7);
  if (misdeed == "hang") hang();
  if (misdeed == "hang_with_child" && fork() >= 0) hang();
  if (misdeed == "drag_on") load(60'000, channel);
  if (misdeed == "fail") channel.send(encode(Failed{.message = "an illegal address"}));
  if (misdeed == "no_gpu") channel.send(encode(Failed{ErrorKind::no_gpu, "GPU 0 cannot be used"}));
  if (misdeed == "garbage") channel.send(R"({"type":"fini)");
  if (misdeed == "ready") channel.send(encode(Ready{}));
  if (misdeed == "no_rows") channel.send(encode(Finished{}));
}

/// DRAM gives 1,000 GB/s at every mix, and a call takes 100 us at least.
Result row_of(const Request& request, const std::string& impl) {
  const Cost cost = find_benchmark(request.benchmark).problem(request.params).cost;
  const double time_us = std::max(
      {100.0, static_cast<double>(cost.read_bytes + cost.written_bytes) / 1e6, cost.flops / 5e7});
  Result row = row_without_measurement(request, impl, Status::ok, "");
  row.metrics = {{metric::kTime, time_us}, {metric::kBandwidth, 1000}, {metric::kFlops, 5e4}};
  row.primary = metric::kTime;
  row.better = "lower";
  row.samples = {time_us};
  row.metrics[metric::kReadBytes] = static_cast<double>(cost.read_bytes);
  row.metrics[metric::kWrittenBytes] = static_cast<double>(cost.written_bytes);
  return row;
}

/// A probe gives three points of a curve.
std::vector<Result> rows_of(const Request& request, const std::string& impl) {
  if (!find_benchmark(request.benchmark).probe) return {row_of(request, impl)};
  Result point =
      blank_row(find_benchmark(request.benchmark), impl, request.params, request.settings.changed);
  point.metrics = {{metric::kCycles, 32}};
  point.whole = WholeCase{request.params, 3};
  point.axis = "point";
  std::vector<Result> rows(3, point);
  for (int64_t i = 0; i < std::ssize(rows); ++i) rows[i].params.set("point", i);
  return rows;
}

std::vector<Result> peer_copies(const Request& request, const std::string& slow_gpu) {
  const int64_t gpus = request.params.integer("gpus");
  std::vector<Result> rows;
  for (int64_t from = 0; from < gpus; ++from) {
    for (int64_t to = 0; to < gpus; ++to) {
      if (from == to) continue;
      Result& row = rows.emplace_back(row_without_measurement(request, "cuda", Status::ok, ""));
      row.params.update({{health::kFrom, from}, {health::kTo, to}});
      const bool is_slow = std::to_string(from) == slow_gpu || std::to_string(to) == slow_gpu;
      row.metrics = {{metric::kBandwidth, is_slow ? 100 : 400}, {health::kNvlinks, 18}};
      row.whole = WholeCase{request.params, gpus * (gpus - 1)};
    }
  }
  return rows;
}

void serve(std::map<std::string, std::string> script) {
  Channel channel{FileDescriptor(kWorkerDescriptor)};
  say("started " + std::to_string(getpid()));
  commit(script["start"], channel);
  Ready ready{.software = {{"fake", std::string("1.0")}}};
  if (script.contains("missing")) {
    for (const std::string& impl : split(script["missing"], ","))
      ready.missing[impl] = "it is not installed";
  }
  if (script.contains("gpu")) {
    ready.gpu = {{.name = "Fake", .uuid = script["gpu"], .sms = 4, .memory_bytes = 1 << 30},
                 {{"has_ecc", 1}},
                 script.contains("busy")};
  }
  channel.send(encode(ready));
  while (const auto line = channel.receive(std::numeric_limits<double>::infinity())) {
    const Request request = decode_request(*line);
    const Value* shape = request.params.find("shape");
    const std::string at_shape = shape != nullptr ? "@" + to_string(*shape) : "@";
    say(join({request.rehearsal ? "rehearse" : "measure", request.benchmark,
              to_string(request.params), join(request.impls, ",")},
             " "));
    commit(script["own"] + script[request.benchmark], channel);
    if (request.params.find("load_ms") != nullptr && !script.contains("no_load"))
      load(request.params.integer("load_ms"), channel);
    Finished finished;
    for (const std::string& impl : request.impls) {
      channel.send(encode(Running{impl}));
      commit(script[impl] + script[impl + at_shape], channel);
      if (!request.rehearsal)
        std::ranges::move(rows_of(request, impl), std::back_inserter(finished.rows));
    }
    if (request.params.find("gpus") != nullptr)
      finished.rows = peer_copies(request, script["slow_gpu"]);
    if (script["busy_in"] == request.benchmark) std::ranges::for_each(finished.rows, mark_busy);
    if (script.contains("lose_a_row")) finished.rows.pop_back();
    channel.send(encode(finished));
  }
  say("ended by itself");
}

}  // namespace
}  // namespace warpgauge

int main(int argc, char** argv) {
  const rlimit no_core_files{};
  setrlimit(RLIMIT_CORE, &no_core_files);
  std::map<std::string, std::string> script;
  for (int i = 1; i < argc; ++i) {
    const std::vector<std::string> parts = warpgauge::split(argv[i], "=");
    script[parts.front()] = parts.back();
  }
  warpgauge::serve(script);
}
