#pragma once

// A case whose inputs and reference come from a user.

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "measure/referee/judge.hpp"
#include "measure/referee/variation.hpp"

namespace warpgauge {

struct UserInput {
  std::string name;
  Tensor memory;         ///< Contiguous: all that a copy of it must hold.
  Tensor values;         ///< Its elements within that, with any strides that do not overlap.
  bool may_vary = true;  ///< False for weights, and for what only one of the two functions reads.
  bool is_overwritten = false;
};

/// Holds a function's results against the user's reference.
class Referee {
 public:
  enum class Basis : int32_t { nothing, expected_values, reference };

  Referee() = default;
  Referee(const Referee&) = delete;
  Referee& operator=(const Referee&) = delete;
  virtual ~Referee() = default;

  [[nodiscard]] virtual Basis basis() const = 0;

  /// Whether the function reads an argument that the reference does not, such as repacked weights.
  /// New values for the others may then be invalid.
  [[nodiscard]] virtual bool has_derived_inputs() const { return false; }

  /// Whether the function holds tensors, weights apart, that the reference does not.
  [[nodiscard]] virtual bool keeps_state() const { return false; }

  /// Comes before a call on `set` that will be judged.
  virtual void prepare(int64_t /*set*/) {}

  /// `inputs` are as they were before the call.
  virtual Judgement judge(const Call& call, int64_t set, std::span<const Tensor> inputs) = 0;
};

/// The values of all the inputs of one call.
struct Draw {
  std::vector<Variation> variations;
  uint64_t key = 0;
};

class UserCase {
 public:
  /// Makes one call on a checked_draw(), and gives what check() found.
  using Attempt = std::function<std::optional<Flaw>()>;

  UserCase(const Place& place, std::vector<UserInput> inputs, Referee& referee);

  [[nodiscard]] const std::vector<UserInput>& inputs() const { return inputs_; }

  [[nodiscard]] Draw given_draw() const;

  /// Each gives values that no call has had. Those for timing keep the order of the given ones,
  /// which the work may depend on. Those for checks are the given ones until examine() has run.
  Draw timed_draw();
  Draw checked_draw();

  /// Writes one input to a buffer like its `memory`.
  void fill(int input, const Draw& draw, void* to) const;

  void prepare(int64_t set) { referee_.prepare(set); }

  /// Examines a set that has had one call. `spare` has a buffer for each input that may vary.
  std::optional<Flaw> check(const Call& call, int64_t set, const Draw& draw,
                            std::span<void* const> spare);

  /// Checks the function on the given values, then finds the strongest change of them under which
  /// it is still right.
  std::optional<Flaw> examine(const Attempt& attempt);

  /// Gives a row that has passed the status and the notes that its checks call for.
  void conclude(Result& row) const;

 private:
  using Plan = std::vector<Variation>;
  enum class Outcome { new_answer, same_answer, wrong, invalid };

  [[nodiscard]] std::vector<Variation> usual_variations(size_t input) const;
  [[nodiscard]] Plan usual_plan() const;
  [[nodiscard]] Plan with_indices_reordered(Plan plan) const;
  [[nodiscard]] std::vector<Plan> plans() const;
  Outcome try_plan(const Plan& plan, const Attempt& attempt);
  std::optional<Flaw> search_plans(const Attempt& attempt);
  void try_other_indices(const Attempt& attempt);
  std::optional<Flaw> search_input_by_input(const Attempt& attempt);
  [[nodiscard]] Flaw kept_work(const Flaw& flaw, const std::string& inputs) const;

  Place place_;
  std::vector<UserInput> inputs_;
  std::vector<ValueRange> ranges_;
  Referee& referee_;
  Plan checked_;
  Plan timed_;
  uint64_t next_key_;
  Judgement given_;
  Judgement last_;
  Flaw last_flaw_;
  std::string doubt_ = kCouldNotFail;  ///< Empty once any check could have failed.
  bool had_new_answer_ = false;
  bool has_stood_still_ = false;
  bool needs_given_values_ = false;
  std::vector<std::string> held_;     ///< Inputs of which the function took no other values,
  std::vector<std::string> ordered_;  ///< and those that it took in no other order.
};

}  // namespace warpgauge
