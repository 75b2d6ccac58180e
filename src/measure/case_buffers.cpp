#include "measure/case_buffers.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "core/format.hpp"
#include "core/numbers.hpp"
#include "gpu/host/check.hpp"
#include "measure/spec/c_calls.hpp"

namespace warpgauge {
namespace {

constexpr int kPoisonByte = 0xff;

/// Lays buffers one after another, each with a guard band that touches either end.
class Placement {
 public:
  /// `data` is set by commit(), and must stay where it is until then.
  void add(std::string name, int64_t size_bytes, void*& data) {
    // As an allocator would: some kernels' hits in L1 depend on how their buffers line up.
    const auto alignment_bytes = static_cast<int64_t>(
        std::clamp<uint64_t>(std::bit_floor<uint64_t>(size_bytes), Guards::kBandBytes, 2 * kMiB));
    const int64_t start = checked_add(end_, Guards::kBandBytes + alignment_bytes - 1) /
                          alignment_bytes * alignment_bytes;
    end_ = checked_add(checked_add(start, size_bytes), Guards::kBandBytes);
    buffers_.push_back({start, size_bytes, &data});
    names_.push_back(std::move(name));
  }

  void add_unless_empty(std::string name, int64_t size_bytes, void*& data) {
    if (size_bytes > 0) add(std::move(name), size_bytes, data);
  }

  /// Allocates, and returns the buffers' names.
  std::vector<std::string> commit(Storage& storage, cudaStream_t stream) {
    std::byte* base = storage.arena.reserve(end_);
    std::vector<std::byte*> bands;
    for (const Buffer& buffer : buffers_) {
      *buffer.data = base + buffer.start;
      bands.push_back(base + buffer.start - Guards::kBandBytes);
      bands.push_back(base + buffer.start + buffer.size_bytes);
    }
    storage.guards.place(bands, stream);
    return names_;
  }

 private:
  struct Buffer {
    int64_t start;
    int64_t size_bytes;
    void** data;
  };

  std::vector<Buffer> buffers_;
  std::vector<std::string> names_;
  int64_t end_ = 0;
};

void add_spare_buffers(const UserCase& user, Placement& placement, std::vector<void*>& spare) {
  for (size_t i = 0; i < spare.size(); ++i) {
    const UserInput& input = user.inputs()[i];
    if (input.may_vary) placement.add("a spare buffer", input.memory.size_bytes(), spare[i]);
  }
}

/// 0 unless working out an element takes far longer than storing it and reading it again, and
/// there is room for so many.
int64_t bytes_to_keep_reference(const Problem& problem, const CaseBuffers::Needs& needs,
                                int64_t count) {
  if (needs.sharing_inputs < 2 || !problem.can_keep_reference) return 0;
  constexpr double kLeastWorkPerElement = 64;
  int64_t elements = 0;
  for (const Output& output : problem.outputs) elements += element_count(output.shape);
  const double work = std::max(problem.cost.flops, static_cast<double>(problem.cost.read_bytes));
  if (work < kLeastWorkPerElement * static_cast<double>(elements)) return 0;
  const int64_t size_bytes = checked_mul(elements, sizeof(ExpectedValue));
  return size_bytes <= needs.spare_bytes / count ? size_bytes : 0;
}

}  // namespace

CaseBuffers::CaseBuffers(Rig& rig, Storage& storage, const Problem& problem,
                         const Settings& settings, const Needs& needs)
    : rig_(rig),
      guards_(storage.guards),
      problem_(problem),
      tolerance_(settings.tolerance),
      first_seed_(settings.seed << 32U | settings.seed >> 32U),
      next_seed_(first_seed_),
      workspace_bytes_(needs.workspace_bytes),
      prepared_(needs.prepared_bytes.size(), std::vector<void*>(needs.sets)),
      kept_by_set_(needs.sets),
      user_(needs.user),
      draws_(needs.sets),
      spare_(problem.inputs.size()),
      calls_(needs.sets, call_without_data(problem)),
      generators_(needs.sets, std::vector<InputGenerator>(problem.inputs.size())) {
  const int inputs = static_cast<int>(problem.inputs.size());
  Placement placement;
  void* workspace = nullptr;
  placement.add_unless_empty("the workspace", workspace_bytes_, workspace);
  for (int64_t set = 0; set < needs.sets; ++set) {
    for (int i = 0; i < inputs; ++i) {
      Tensor& input = calls_[set].inputs[i];
      if (owner_of(set, i) == set)
        placement.add(problem.inputs[i].name, input.size_bytes(), input.data);
    }
    for (size_t i = 0; i < prepared_.size(); ++i)
      placement.add_unless_empty("the prepared inputs", needs.prepared_bytes[i], prepared_[i][set]);
    for (size_t i = 0; i < problem.outputs.size() && needs.outputs; ++i) {
      Tensor& output = calls_[set].outputs[i];
      if (problem.outputs[i].overwrites) continue;
      placement.add(problem.outputs[i].name, output.size_bytes(), output.data);
    }
  }
  if (user_ != nullptr) add_spare_buffers(*user_, placement, spare_);
  std::array<void*, 2> kept{};
  const int64_t kept_bytes = bytes_to_keep_reference(problem, needs, std::ssize(kept));
  for (void*& data : kept) placement.add_unless_empty("a kept reference", kept_bytes, data);
  guarded_names_ = placement.commit(storage, rig.stream.get());
  for (size_t i = 0; i < kept.size(); ++i) kept_.at(i) = {static_cast<ExpectedValue*>(kept.at(i))};

  for (int64_t set = 0; set < needs.sets; ++set) {
    Call& call = calls_[set];
    call.context = {rig.stream.get(), workspace, settings.pdl, settings.clusters};
    for (int i = 0; i < inputs; ++i) call.inputs[i] = calls_[owner_of(set, i)].inputs[i];
    for (size_t i = 0; i < problem.outputs.size(); ++i) {
      if (const auto input = problem.outputs[i].overwrites) call.outputs[i] = call.inputs[*input];
    }
  }
}

bool CaseBuffers::is_loose() const {
  return std::ranges::any_of(problem_.outputs, [](const Output& output) {
    return tolerance_for(output, {}, Author::others).rtol >= 1;
  });
}

int64_t CaseBuffers::owner_of(int64_t set, int input) const {
  return problem_.inputs[input].shared ? 0 : set;
}

void CaseBuffers::fill_input(int64_t set, int input, Pattern pattern) {
  InputGenerator& generator = generators_[owner_of(set, input)][input];
  generator = make_generator(problem_, input, next_seed_++, pattern);
  fill_on_device(generator, calls_[set].inputs[input], rig_.stream.get());
}

std::vector<Call> CaseBuffers::calls_for(size_t place) const {
  std::vector<Call> calls = calls_;
  for (size_t set = 0; set < calls.size(); ++set)
    calls[set].context.prepared = prepared_[place][set];
  return calls;
}

/// A model may have thousands of weights, so those that stay as they are get one copy.
void CaseBuffers::fill_from_user(int64_t set, Draw draw) {
  const bool is_first = draws_[set].variations.empty();
  for (int i = 0; i < std::ssize(problem_.inputs); ++i) {
    const UserInput& input = user_->inputs()[i];
    if (is_first || input.may_vary || input.is_overwritten)
      user_->fill(i, draw, calls_[set].inputs[i].data);
  }
  draws_[set] = std::move(draw);
}

void CaseBuffers::fill(int64_t set, Pattern pattern, std::optional<int> check_number) {
  ++fills_;
  if (user_ != nullptr) return fill_from_user(set, user_->checked_draw());
  const uint64_t next = next_seed_;
  // Common seeds lie below the first, and all others above it.
  if (check_number) next_seed_ = first_seed_ - (*check_number + 1) * problem_.inputs.size();
  for (int i = 0; i < std::ssize(problem_.inputs); ++i) fill_input(set, i, pattern);
  if (check_number) next_seed_ = next;
  kept_by_set_[set] = check_number ? &kept_.at(*check_number % kept_.size()) : nullptr;
}

void CaseBuffers::fill_all() {
  ++fills_;
  for (int64_t set = 0; set < std::ssize(calls_); ++set) {
    if (user_ != nullptr) {
      fill_from_user(set, user_->timed_draw());
      continue;
    }
    for (int i = 0; i < std::ssize(problem_.inputs); ++i) {
      if (owner_of(set, i) == set) fill_input(set, i, Pattern::random);
    }
  }
}

void CaseBuffers::restore() {
  for (int64_t set = 0; set < std::ssize(calls_); ++set) {
    for (const Output& output : problem_.outputs) {
      const int input = output.overwrites.value_or(-1);
      if (input < 0 || owner_of(set, input) != set) continue;
      user_ != nullptr ? user_->fill(input, draws_[set], calls_[set].inputs[input].data)
                       : fill_input(set, input, Pattern::random);
    }
  }
}

void CaseBuffers::fill_from_seed() {
  if (user_ != nullptr) return fill_from_user(0, user_->given_draw());
  const uint64_t next = std::exchange(next_seed_, first_seed_);
  fill(0);
  next_seed_ = std::max(next, next_seed_);
}

void CaseBuffers::poison(const Call& call) const {
  for (size_t i = 0; i < problem_.outputs.size(); ++i) {
    const Tensor& output = call.outputs[i];
    if (problem_.outputs[i].overwrites || output.data == nullptr || !output.is_dense()) continue;
    warpgauge::check(
        cudaMemsetAsync(output.data, kPoisonByte, output.size_bytes(), rig_.stream.get()),
        "poisoning an output");
  }
}

void CaseBuffers::arm() const {
  guards_.paint(rig_.stream.get());
  if (workspace_bytes_ == 0) return;
  warpgauge::check(cudaMemsetAsync(calls_[0].context.workspace, kPoisonByte, workspace_bytes_,
                                   rig_.stream.get()),
                   "poisoning the workspace");
}

std::optional<Flaw> CaseBuffers::check(int64_t set, const Call& call, Author author) {
  if (const auto band = guards_.first_broken(rig_.stream.get())) {
    return Flaw{fmt::format("it wrote {} of {}",
                            *band % 2 == 0 ? "before the start" : "past the end",
                            guarded_names_.at(*band / 2))};
  }
  if (user_ != nullptr) return user_->check(call, set, draws_[set], spare_);
  std::vector<InputGenerator> generators;
  generators.reserve(problem_.inputs.size());
  for (int i = 0; i < std::ssize(problem_.inputs); ++i)
    generators.push_back(generators_[owner_of(set, i)][i]);
  return rig_.checker.check({problem_, call, generators, tolerance_, author,
                             could_fail() ? nullptr : &could_fail_, kept_by_set_[set]});
}

}  // namespace warpgauge
