#include "measure/spec/implementation.hpp"

namespace warpgauge {

Implementation::Traits NativeImplementation::traits() const {
  Traits traits{.workspace_bytes = kernel_.workspace_bytes,
                .notes = kernel_.notes,
                .repacking = kernel_.repacking};
  if (pdl_ && kernel_.uses_pdl && current_gpu().has_hopper_features)
    traits.notes.emplace_back(kPdlNote);
  return traits;
}

std::vector<std::unique_ptr<Implementation>> NativeImplementation::candidates() const {
  std::vector<std::unique_ptr<Implementation>> all;
  all.reserve(kernel_.candidates.size());
  for (const Kernel& candidate : kernel_.candidates)
    all.push_back(std::make_unique<NativeImplementation>(candidate, pdl_));
  return all;
}

void NativeImplementation::enqueue(int64_t count) {
  for (int64_t i = 0; i < count; ++i) kernel_.launch(sets_[i % sets_.size()]);
}

void NativeImplementation::record(int64_t count) {
  graph_ = std::make_unique<Graph>(sets_.front().context.stream, [&] { enqueue(count); });
}

void NativeImplementation::replay() { graph_->launch(sets_.front().context.stream); }

}  // namespace warpgauge
