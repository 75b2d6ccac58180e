#include "measure/referee/user_case.hpp"

#include <algorithm>
#include <random>

#include "core/error.hpp"
#include "core/format.hpp"
#include "core/text.hpp"
#include "gpu/host/check.hpp"

namespace warpgauge {
namespace {

bool varies(const std::vector<Variation>& plan) {
  return std::ranges::any_of(plan, [](Variation each) { return each != Variation::none; });
}

/// Of a tensor that Python may have given as a flat span.
Tensor as_its_values(const UserInput& input, void* data) {
  Tensor tensor = input.values.is_dense() && input.values.size_bytes() == input.memory.size_bytes()
                      ? input.values
                      : input.memory;
  tensor.data = data;
  return tensor;
}

}  // namespace

UserCase::UserCase(const Place& place, std::vector<UserInput> inputs, Referee& referee)
    : place_(place),
      inputs_(std::move(inputs)),
      referee_(referee),
      checked_(inputs_.size()),
      // The values differ from run to run, so nothing that a function stores can foresee them.
      next_key_(uint64_t{std::random_device()()} << 32U) {
  for (UserInput& input : inputs_) {
    input.may_vary = input.may_vary && input.values.count() > 0;
    ranges_.push_back(input.may_vary ? range_of(place_, input.values) : ValueRange{});
  }
  timed_ = usual_plan();
}

/// Strongest first. Indices, lengths, masks and single numbers have none.
std::vector<Variation> UserCase::usual_variations(size_t input) const {
  const Tensor& values = inputs_[input].values;
  const ValueRange& range = ranges_[input];
  if (range.least >= range.most) return {};
  if (!is_floating(values.dtype)) {
    // Bytes are quantised data, and a row of them may hold its own scales.
    if (size_of(values.dtype) == 1 && values.dtype != DType::boolean && values.rows() > 1)
      return {Variation::reorder};
    return {};
  }
  if (range.is_discrete) return {};
  if (range.has_special) return {Variation::scale, Variation::jitter};
  return {Variation::shuffle, Variation::scale, Variation::jitter, Variation::reorder};
}

UserCase::Plan UserCase::usual_plan() const {
  Plan plan(inputs_.size());
  for (size_t i = 0; i < plan.size(); ++i) {
    if (const auto usual = usual_variations(i); !usual.empty()) plan[i] = usual.front();
  }
  return plan;
}

/// Indices stay valid if all of them change places together, as the members of a batch do. Offsets
/// into other tensors do not.
UserCase::Plan UserCase::with_indices_reordered(Plan plan) const {
  Plan reordered = plan;
  for (size_t i = 0; i < plan.size(); ++i) {
    if (!usual_variations(i).empty() || ranges_[i].least >= ranges_[i].most) continue;
    if (!is_floating(inputs_[i].values.dtype) && ranges_[i].is_ascending) return plan;
    reordered[i] = Variation::reorder;
  }
  return reordered;
}

/// The usual plan, then others for a function whose answer that leaves as it was.
std::vector<UserCase::Plan> UserCase::plans() const {
  std::vector<size_t> rest;
  const Plan usual = usual_plan();
  for (size_t i = 0; i < usual.size(); ++i) {
    if (inputs_[i].may_vary && usual[i] == Variation::none) rest.push_back(i);
  }
  const Plan reordered = with_indices_reordered(usual);
  Plan changed = usual;
  for (const size_t i : rest) {
    if (is_floating(inputs_[i].values.dtype)) {
      changed[i] = Variation::scale;
    } else if (rest.size() == 1 && reordered[i] != Variation::none) {
      changed[i] = Variation::resample;
    }
  }
  std::vector<Plan> all;
  for (const Plan& plan : {usual, reordered, changed}) {
    if (varies(plan) && std::ranges::count(all, plan) == 0) all.push_back(plan);
  }
  return all;
}

Draw UserCase::given_draw() const { return {Plan(inputs_.size())}; }

Draw UserCase::checked_draw() { return {checked_, next_key_++}; }

Draw UserCase::timed_draw() {
  Draw draw{timed_, next_key_++};
  std::ranges::replace(draw.variations, Variation::shuffle, Variation::scale);
  return draw;
}

void UserCase::fill(int input, const Draw& draw, void* to) const {
  const UserInput& given = inputs_[input];
  const Variation variation = draw.variations[input];
  if (variation == Variation::none || given.values.size_bytes() < given.memory.size_bytes())
    place_.copy(to, given.memory.data, given.memory.size_bytes());
  if (variation != Variation::none)
    write_varied(place_, given.values, ranges_[input], variation, draw.key, input, to);
}

std::optional<Flaw> UserCase::check(const Call& call, int64_t set, const Draw& draw,
                                    std::span<void* const> spare) {
  std::vector<Tensor> before;
  std::optional<Flaw> change;
  for (int i = 0; i < std::ssize(inputs_); ++i) {
    const UserInput& input = inputs_[i];
    Tensor& tensor = before.emplace_back(input.memory);
    if (draw.variations[i] != Variation::none) {
      tensor.data = spare[i];
      fill(i, draw, tensor.data);
    }
    if (input.is_overwritten || change) continue;
    const Tensor values = as_its_values(input, tensor.data);
    const Findings changes =
        find_changes(place_, values, as_its_values(input, call.inputs[i].data));
    if (changes.count > 0) change = flaw_in(input.name, values.shape(), changes);
  }
  if (change) return change->after("an input was changed: ");
  if (referee_.basis() == Referee::Basis::nothing) return std::nullopt;
  last_ = referee_.judge(call, set, before);
  // Expected values are not meant to fit other inputs.
  if (referee_.basis() == Referee::Basis::expected_values && varies(draw.variations))
    return std::nullopt;
  if (!last_.flaw && !doubt_.empty()) doubt_ = last_.doubt;
  return last_.flaw;
}

UserCase::Outcome UserCase::try_plan(const Plan& plan, const Attempt& attempt) {
  checked_ = plan;
  try {
    if (const std::optional<Flaw> flaw = attempt()) {
      last_flaw_ = *flaw;
      return Outcome::wrong;
    }
  } catch (const Error& error) {
    // One of the two functions refuses these values, as a factorisation refuses a shuffled matrix.
    if (error.kind() != ErrorKind::failed || (place_.on_gpu && !context_is_alive())) throw;
    return Outcome::invalid;
  }
  const bool is_new = referee_.basis() == Referee::Basis::expected_values
                          ? last_.flaw.has_value()
                          : last_.doubt.empty() && last_.has_followed(given_);
  has_stood_still_ = has_stood_still_ || last_.has_stood_still(given_);
  return is_new ? Outcome::new_answer : Outcome::same_answer;
}

Flaw UserCase::kept_work(const Flaw& flaw, const std::string& inputs) const {
  return flaw.after(fmt::format(
      "it is right on the given values of {} and on no others, as if it kept work from an earlier "
      "call or ran on another stream: ",
      inputs));
}

/// A function may rely on a structure of its inputs: a triangle, an order, rows that sum to 1.
std::optional<Flaw> UserCase::search_input_by_input(const Attempt& attempt) {
  Plan found(inputs_.size());
  for (size_t i = 0; i < inputs_.size(); ++i) {
    std::optional<Flaw> flaw;
    for (const Variation variation : usual_variations(i)) {
      Plan plan(inputs_.size());
      plan[i] = variation;
      const Outcome outcome = try_plan(plan, attempt);
      if (outcome == Outcome::wrong && !flaw) flaw = kept_work(last_flaw_, inputs_[i].name);
      if (outcome != Outcome::new_answer) continue;
      found[i] = variation;
      break;
    }
    if (!flaw) continue;
    if (found[i] != Variation::none) {
      ordered_.push_back(inputs_[i].name);
      continue;
    }
    if (!referee_.has_derived_inputs()) return flaw;
    held_.push_back(inputs_[i].name);
  }
  checked_ = timed_ = found;
  if (!varies(found)) {
    needs_given_values_ = true;
    return std::nullopt;
  }
  had_new_answer_ = true;
  const auto flaw = attempt();
  return flaw ? std::optional(flaw->after("on new inputs, ")) : std::nullopt;
}

void UserCase::try_other_indices(const Attempt& attempt) {
  const Plan accepted = checked_;
  const Plan reordered = with_indices_reordered(accepted);
  if (reordered != accepted && try_plan(reordered, attempt) == Outcome::wrong) {
    for (size_t i = 0; i < accepted.size(); ++i) {
      if (reordered[i] != accepted[i]) ordered_.push_back(inputs_[i].name);
    }
  }
  checked_ = accepted;
}

std::optional<Flaw> UserCase::examine(const Attempt& attempt) {
  if (auto flaw = attempt()) return flaw;
  if (referee_.basis() == Referee::Basis::nothing) return std::nullopt;
  given_ = last_;
  if (auto flaw = search_plans(attempt)) return flaw;
  if (referee_.keeps_state() && !referee_.has_derived_inputs()) try_other_indices(attempt);
  return std::nullopt;
}

std::optional<Flaw> UserCase::search_plans(const Attempt& attempt) {
  Plan accepted = checked_;
  const bool has_reference = referee_.basis() == Referee::Basis::reference;
  for (const Plan& plan : plans()) {
    const Outcome outcome = try_plan(plan, attempt);
    const bool has_passed = outcome == Outcome::new_answer || outcome == Outcome::same_answer;
    if (!has_passed && has_reference && plan == usual_plan()) return search_input_by_input(attempt);
    if (outcome == Outcome::wrong && !referee_.has_derived_inputs())
      return has_reference ? kept_work(last_flaw_, "its inputs") : last_flaw_;
    if (has_passed && has_reference) accepted = plan;
    // Only a reference can show that the answer should not have changed.
    needs_given_values_ = !has_reference || !varies(accepted);
    if (outcome != Outcome::new_answer) continue;
    had_new_answer_ = true;
    needs_given_values_ = false;
    timed_ = plan;
    break;
  }
  checked_ = accepted;
  return std::nullopt;
}

void UserCase::conclude(Result& row) const {
  if (row.status != Status::ok) return;
  const auto doubt = [&](const std::string& reason) {
    row.status = Status::unverified;
    row.reason = reason;
  };
  const bool has_reference = referee_.basis() == Referee::Basis::reference;
  if (referee_.basis() == Referee::Basis::nothing)
    return doubt("there is no reference to check it by");
  if (!doubt_.empty()) return doubt(doubt_);
  if (!ordered_.empty() && referee_.keeps_state() && !referee_.has_derived_inputs()) {
    return doubt("it holds tensors of its own, as of kept work, and fails on another order of " +
                 join(ordered_, ", "));
  }
  if (has_reference ? has_stood_still_ && !had_new_answer_ : needs_given_values_)
    return doubt("it gives the same answer on other inputs, as a kept one would");
  if (needs_given_values_)
    return doubt("it could not be checked on other inputs than the given ones");
  if (!has_reference || !varies(checked_)) {
    row.notes.emplace_back("checked on the given inputs only");
  } else if (!had_new_answer_) {
    row.notes.emplace_back("no other inputs changed the answer clearly");
  }
  if (!ordered_.empty())
    row.notes.push_back("it relies on the structure of " + join(ordered_, ", "));
  if (!held_.empty())
    row.notes.push_back("checked on the given values only of " + join(held_, ", "));
}

}  // namespace warpgauge
