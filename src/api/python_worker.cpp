// Implementations in a Python process, for the worker and for `warpgauge.bench`. This interface is
// private to python/warpgauge, which always comes from the same build.

#include "api/bench.hpp"
#include "api/boundary.hpp"
#include "core/json.hpp"
#include "measure/c_calls.hpp"
#include "run/worker.hpp"

extern "C" {

/// The methods of Implementation, for the peer with a given number.
struct wg_provider {
  const char* description;  ///< JSON: the members of Ready, or what api::bench() is told.
  wg_status (*create)(int64_t peer, const char* impl, const char* plugin, const char* case_json,
                      int32_t rehearsal, int32_t pdl, int32_t* uses_pdl);
  wg_status (*bind)(int64_t peer, const wg_call* sets, int64_t count);
  wg_status (*enqueue)(int64_t peer, int64_t count);
  wg_status (*record)(int64_t peer, int64_t count);
  wg_status (*replay)(int64_t peer);
  wg_status (*outputs)(int64_t peer, int64_t set, wg_tensor* outputs);
  wg_status (*destroy)(int64_t peer);
  wg_status (*release_memory)();
};

/// Gives the cause of the status that a callback is about to return.
void wg_worker_set_error(const char* message) { warpgauge::api::set_last_error(message); }

int wg_worker_serve(int32_t device, const wg_provider* provider);
wg_status wg_worker_bench(const wg_bench* bench, const wg_provider* provider, wg_result** result);
}

namespace warpgauge::api {
namespace {

class PythonPeer final : public Implementation {
 public:
  /// A request with no benchmark is for the function that `warpgauge.bench` was given.
  PythonPeer(const wg_provider& python, int64_t id, const Request& request, const std::string& impl)
      : python_(python), id_(id) {
    const std::string json =
        request.benchmark.empty()
            ? ""
            : describe_case(find_benchmark(request.benchmark), request.params, 0);
    const std::string plugin = request.plugins.contains(impl) ? request.plugins.at(impl) : "";
    const bool pdl = request.settings.pdl && current_gpu().has_hopper_features;
    throw_unless_ok(python_.create(id_, impl.c_str(), plugin.c_str(), json.c_str(),
                                   request.rehearsal ? 1 : 0, pdl ? 1 : 0, &uses_pdl_));
  }

  ~PythonPeer() override { python_.destroy(id_); }

  [[nodiscard]] Traits traits() const override {
    Traits traits{.allocates_outputs = true};
    if (uses_pdl_ != 0) traits.notes.emplace_back(kPdlNote);
    return traits;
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
  int32_t uses_pdl_ = 0;
  std::vector<Call> sets_;
};

class PythonProvider final : public PeerProvider {
 public:
  explicit PythonProvider(const wg_provider& python) : python_(python) {}

  [[nodiscard]] Ready describe() const override {
    const Json json = parse_json(python_.description);
    return {params_from_json(json.at("software")), json.at("missing")};
  }

  std::unique_ptr<Implementation> create(const Request& request, const std::string& impl) override {
    return std::make_unique<PythonPeer>(python_, next_id_++, request, impl);
  }

  void release_memory() override { throw_unless_ok(python_.release_memory()); }

 private:
  const wg_provider& python_;
  int64_t next_id_ = 0;
};

}  // namespace
}  // namespace warpgauge::api

int wg_worker_serve(int32_t device, const wg_provider* provider) {
  int exit_code = 1;
  warpgauge::api::guarded([&] {
    warpgauge::api::PythonProvider peers(*provider);
    exit_code = warpgauge::serve(device, &peers);
  });
  return exit_code;
}

wg_status wg_worker_bench(const wg_bench* bench, const wg_provider* provider, wg_result** result) {
  using namespace warpgauge;
  return api::guarded([&] {
    *result = api::bench(bench, params_from_json(parse_json(provider->description)), [&] {
      return std::make_unique<api::PythonPeer>(*provider, 0, Request{}, "");
    });
  });
}
