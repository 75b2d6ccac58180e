#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "measure/referee/user_case.hpp"
#include "measure/rig.hpp"
#include "measure/spec/settings.hpp"

namespace warpgauge {

/// The buffers of a case on the GPU: several sets of its tensors, each between guards.
/// All of its work goes on the rig's stream.
class CaseBuffers {
 public:
  struct Needs {
    int64_t sets = 1;
    int64_t workspace_bytes = 0;
    bool outputs = true;                  ///< False if every implementation allocates its own.
    std::vector<int64_t> prepared_bytes;  ///< Of each implementation, for each set.
    int sharing_inputs = 0;               ///< How many of them are checked on common inputs.
    int64_t spare_bytes = 0;              ///< That the references kept for those may take.
    UserCase* user = nullptr;  ///< If set, it fills and checks in place of the benchmark.
  };

  /// Throws an out_of_memory error that gives the bytes needed.
  CaseBuffers(Rig& rig, Storage& storage, const Problem& problem, const Settings& settings,
              const Needs& needs);

  /// One for each set.
  [[nodiscard]] const std::vector<Call>& calls() const { return calls_; }

  /// The same with the prepared memory of the implementation at this place.
  [[nodiscard]] std::vector<Call> calls_for(size_t place) const;

  /// Gives a set's inputs values that they have not had before. With the number of a check, it
  /// gives those that every implementation has in that check, whose reference is then kept.
  void fill(int64_t set, Pattern pattern = Pattern::random, std::optional<int> check_number = {});
  void fill_all();

  /// It grows whenever either of those runs.
  [[nodiscard]] int64_t fills() const { return fills_; }

  /// Gives every input that is written in place unspoilt values.
  void restore();

  /// Leaves the sets past the first `count` unused.
  void keep_sets(int64_t count) { calls_.resize(count); }

  /// Gives the first set the values that the seed alone decides, which are the same each time.
  void fill_from_seed();

  /// Makes the outputs NaN or -1, so that an element which is not written is wrong.
  void poison(const Call& call) const;

  /// Restores the guards and poisons the workspace.
  void arm() const;

  /// Examines the guards, and a set that has had one call since it was filled.
  [[nodiscard]] std::optional<Flaw> check(int64_t set, const Call& call, Author author);

  /// Whether a check so far would have failed on zeros. Only a user's tolerance, or a loose
  /// one, can prevent that.
  [[nodiscard]] bool could_fail() const {
    return could_fail_ || user_ != nullptr || (!tolerance_.rtol && !tolerance_.atol && !is_loose());
  }

  /// Whether the case's own tolerance allows an error as large as the value.
  [[nodiscard]] bool is_loose() const;

 private:
  [[nodiscard]] int64_t owner_of(int64_t set, int input) const;
  void fill_input(int64_t set, int input, Pattern pattern);
  void fill_from_user(int64_t set, Draw draw);

  Rig& rig_;
  Guards& guards_;
  const Problem& problem_;
  ToleranceOverride tolerance_;
  uint64_t first_seed_;
  uint64_t next_seed_;
  int64_t workspace_bytes_;
  int64_t fills_ = 0;
  std::vector<std::vector<void*>> prepared_;  ///< By implementation and set.
  /// Each implementation takes two checks in a row, before timing and again after it.
  std::array<KeptReference, 2> kept_;
  std::vector<KeptReference*> kept_by_set_;
  UserCase* user_;
  std::vector<Draw> draws_;   ///< Of a user's case: what each set holds,
  std::vector<void*> spare_;  ///< and room to make its inputs again.
  bool could_fail_ = false;
  std::vector<Call> calls_;
  std::vector<std::vector<InputGenerator>> generators_;  ///< By set and input.
  std::vector<std::string> guarded_names_;  ///< Each has a band before it and one after.
};

}  // namespace warpgauge
