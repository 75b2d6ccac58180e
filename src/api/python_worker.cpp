// The worker of a run, in a Python process.

#include "api/boundary.hpp"
#include "api/python_peer.hpp"
#include "core/json.hpp"
#include "run/worker.hpp"

namespace warpgauge::api {
namespace {

class PythonProvider final : public PeerProvider {
 public:
  explicit PythonProvider(const wg_provider& python) : python_(python) {}

  [[nodiscard]] Ready describe() const override {
    const Json json = parse_json(python_.description);
    return {params_from_json(json.at("software")), json.at("missing")};
  }

  std::unique_ptr<Implementation> create(const Request& request, const std::string& impl) override {
    return make_python_peer(python_, next_id_++, request, impl);
  }

  void release_memory() override { throw_unless_ok(python_.release_memory()); }

 private:
  const wg_provider& python_;
  int64_t next_id_ = 0;
};

}  // namespace
}  // namespace warpgauge::api

extern "C" int wg_worker_serve(int32_t device, const wg_provider* provider) {
  int exit_code = 1;
  warpgauge::api::guarded([&] {
    warpgauge::api::PythonProvider peers(*provider);
    exit_code = warpgauge::serve(device, &peers);
  });
  return exit_code;
}
