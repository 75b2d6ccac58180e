#include "measure/spec/implementation.hpp"

namespace warpgauge {

Implementation::Traits NativeImplementation::traits() const {
  Traits traits{.workspace_bytes = kernel_.workspace_bytes,
                .survives_failed_capture = kernel_.has_many_launches,
                .notes = kernel_.notes,
                .prepares = static_cast<bool>(kernel_.preparation.launch),
                .prepared_bytes = kernel_.preparation.size_bytes};
  if (pdl_ && kernel_.uses_pdl && current_gpu().has_hopper_features)
    traits.notes.emplace_back(kPdlNote);
  return traits;
}

std::vector<std::unique_ptr<Implementation>> NativeImplementation::candidates() const {
  std::vector<std::unique_ptr<Implementation>> all;
  all.reserve(kernel_.candidates.size());
  for (Kernel candidate : kernel_.candidates) {
    candidate.preparation = kernel_.preparation;
    all.push_back(std::make_unique<NativeImplementation>(std::move(candidate), pdl_));
  }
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
