#include "api/python_peer.hpp"

#include "api/boundary.hpp"
#include "measure/spec/c_calls.hpp"

/// Gives the cause of the status that a callback is about to return.
extern "C" void wg_worker_set_error(const char* message) {
  warpgauge::api::set_last_error(message);
}

/// Starts a capture on a stream whose last one failed, so that PyTorch can end one and tidy up.
extern "C" void wg_worker_begin_capture(cudaStream_t stream) {
  if (cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal) != cudaSuccess)
    cudaGetLastError();
}

namespace warpgauge::api {
namespace {

class PythonPeer final : public Implementation {
 public:
  PythonPeer(const wg_provider& python, int64_t id, const Request& request, const std::string& impl)
      : python_(python), id_(id) {
    const std::string json =
        request.benchmark.empty()
            ? ""
            : describe_case(find_benchmark(request.benchmark), request.params, 0);
    const std::string plugin = request.plugins.contains(impl) ? request.plugins.at(impl) : "";
    const bool pdl = !json.empty() && request.settings.pdl && current_gpu().has_hopper_features;
    throw_unless_ok(python_.create(id_, impl.c_str(), plugin.c_str(), json.c_str(),
                                   request.rehearsal ? 1 : 0, pdl ? 1 : 0, &traits_));
  }

  ~PythonPeer() override { python_.destroy(id_); }

  [[nodiscard]] Traits traits() const override {
    Traits traits{.allocates_outputs = true,
                  .survives_failed_capture = true,
                  .prepares = traits_.prepares != 0};
    if (traits_.uses_pdl != 0) traits.notes.emplace_back(kPdlNote);
    if (traits.prepares) traits.notes.emplace_back("its planning or repacking is not timed");
    return traits;
  }

  void prepare(const Call& set) override {
    const wg_call call = to_c(set);
    throw_unless_ok(python_.prepare(id_, &call));
  }

  void bind(std::span<const Call> sets) override {
    sets_.assign(sets.begin(), sets.end());
    std::vector<wg_call> calls;
    calls.reserve(sets_.size());
    for (const Call& call : sets_) calls.push_back(to_c(call));
    throw_unless_ok(python_.bind(id_, calls.data(), std::ssize(calls)));
  }

  void enqueue(int64_t count) override { throw_unless_ok(python_.enqueue(id_, count)); }
  void record(int64_t count) override { throw_unless_ok(python_.record(id_, count)); }
  void replay() override { throw_unless_ok(python_.replay(id_)); }

  [[nodiscard]] Call arguments(int64_t set) override {
    Call call = sets_.at(set);
    std::vector<wg_tensor> outputs(call.outputs.size());
    throw_unless_ok(python_.outputs(id_, set, outputs.data()));
    for (size_t i = 0; i < outputs.size(); ++i) call.outputs[i] = from_c(outputs[i]);
    return call;
  }

 private:
  const wg_provider& python_;
  int64_t id_;
  wg_peer_traits traits_{};
  std::vector<Call> sets_;
};

}  // namespace

std::unique_ptr<Implementation> make_python_peer(const wg_provider& python, int64_t id,
                                                 const Request& request, const std::string& impl) {
  return std::make_unique<PythonPeer>(python, id, request, impl);
}

}  // namespace warpgauge::api
