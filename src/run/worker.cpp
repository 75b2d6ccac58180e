#include "run/worker.hpp"

#include <fcntl.h>

#include <cstdlib>
#include <limits>

#include "core/stopwatch.hpp"
#include "gpu/host/check.hpp"
#include "gpu/host/condition.hpp"
#include "gpu/host/devices.hpp"
#include "measure/probe_context.hpp"
#include "measure/timing/surroundings.hpp"
#include "measure/trial.hpp"
#include "run/channel.hpp"
#include "run/plugins.hpp"

namespace warpgauge {
namespace {

class Host final : public TrialHost {
 public:
  Host(const Channel& channel, PeerProvider* peers, const Request& request)
      : channel_(channel), peers_(peers), request_(request) {}

  std::unique_ptr<Implementation> create(const std::string& impl) override {
    const Benchmark& benchmark = find_benchmark(request_.benchmark);
    if (const auto plugin = request_.plugins.find(impl);
        plugin != request_.plugins.end() && !is_python_file(plugin->second)) {
      return std::make_unique<NativeImplementation>(
          load_plugin_kernel(plugin->second, benchmark, request_.params), false);
    }
    if (const NativeImpl* native = benchmark.find_native(impl)) {
      return std::make_unique<NativeImplementation>(native->bind(request_.params),
                                                    request_.settings.pdl);
    }
    if (peers_ == nullptr) throw unsupported_error("it needs Python with PyTorch");
    return peers_->create(request_, impl);
  }

  void announce(const std::string& impl) override { channel_.send(encode(Running{impl})); }

  void release_memory() override {
    if (peers_ != nullptr) peers_->release_memory();
  }

 private:
  const Channel& channel_;
  PeerProvider* peers_;
  const Request& request_;
};

std::unique_ptr<Rig> open_gpu(int device) {
  const DeviceInfo info = list_devices().at(device);
  try {
    check(cudaSetDevice(device), "opening it");
    return std::make_unique<Rig>(info);
  } catch (const Error& error) {
    throw Error(ErrorKind::no_gpu,
                "GPU " + std::to_string(device) + " cannot be used: " + error.what());
  }
}

Finished answer(const Request& request, Rig& rig, Host& host) {
  const TrialCase what{find_benchmark(request.benchmark), request.params, request.impls};
  if (what.benchmark.probe) {
    Stopwatch since_word;
    return {run_probe(rig, what.benchmark, what.params, request.settings, [&] {
      constexpr double kQuietMs = 50;
      if (since_word.elapsed_ms() < kQuietMs) return;
      host.announce("");
      since_word = {};
    })};
  }
  if (!request.rehearsal) return {run_trial(rig, host, what, request.settings)};
  rehearse(rig, host, what, request.settings);
  return {};
}

/// It creates no context, which would make the GPU look busy.
Ready sight_gpu() {
  const DeviceInfo device = list_devices().front();
  return {.software = cuda_versions(),
          .gpu = GpuSighting{device, read_condition(device.uuid),
                             Sensors(device.uuid).busy().value_or(false)}};
}

enum class Role { run, check };

int serve_as(Role role, int device, PeerProvider* peers) {
  // A compiler that a peer starts must not keep the channel open after this process dies.
  if (fcntl(kWorkerDescriptor, F_SETFD, FD_CLOEXEC) != 0)
    throw usage_error("only `warpgauge run` can start a worker");
  Channel channel{FileDescriptor(kWorkerDescriptor)};
  std::unique_ptr<Rig> rig;
  try {
    if (role == Role::check) {
      channel.send(encode(sight_gpu()));
    } else {
      rig = open_gpu(device);
      channel.send(encode(peers != nullptr ? peers->describe() : Ready{}));
    }
    Rest rest([&] {
      channel.send(encode(Running{}));  // So that the wait does not count against --timeout.
      return rig->sensors.throttle_reasons();
    });
    while (const auto line = channel.receive(std::numeric_limits<double>::infinity())) {
      if (!rig) rig = open_gpu(device);
      const Request request = decode_request(*line);
      // A check reads the state in which its load has left the card.
      if (role == Role::run && !request.rehearsal) rest.before(request.benchmark);
      Host host(channel, peers, request);
      channel.send(encode(answer(request, *rig, host)));
    }
    return 0;
  } catch (const Error& error) {
    channel.send(encode(Failed{error.kind(), error.what()}));
  } catch (const std::exception& error) {
    channel.send(encode(Failed{ErrorKind::failed, error.what()}));
  }
  return 1;
}

}  // namespace

int serve(int device, PeerProvider* peers) { return serve_as(Role::run, device, peers); }

int serve_check(const std::string& visible) {
  setenv("CUDA_VISIBLE_DEVICES", visible.c_str(), 1);
  return serve_as(Role::check, 0, nullptr);
}

}  // namespace warpgauge
