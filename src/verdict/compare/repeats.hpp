#pragma once

// Which of the rows that match on one side are repeats of one measurement: those of one build on
// one card. Pooled with any others, a slow row would hide among fast ones.

#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "verdict/compare/match.hpp"

namespace warpgauge::report {

constexpr const char* kFewerCards = "B has it from fewer cards";

/// The repeats of one row on one card, the oldest first.
struct Repeats {
  const RunInfo* run = nullptr;  ///< That of the newest.
  Rows rows;
};

/// The runs of one side, which must outlive it.
class RunHistory {
 public:
  /// Where the commit does not pin the code, a change of `limit` between runs is taken for an edit.
  RunHistory(const ResultSet& results, double limit);

  /// For each card, the rows of the last build that measured them there. The newest comes first.
  std::vector<Repeats> repeats_in(const Rows& rows);

  /// Removes the cards whose rows are of another commit than the first card's.
  void keep_newest_commit(std::vector<Repeats>& cards);

  /// Whether they are of another commit than the last run of all or, where the commit does not pin
  /// the code, a later run of the same command lacks them.
  [[nodiscard]] bool is_outdated(const Repeats& repeats) const;

  /// `run`, or null if the side has one card, which then needs no name.
  [[nodiscard]] const RunInfo* card_to_name(const RunInfo& run) const;

  /// How many rows the calls so far have left out for those of a newer build.
  [[nodiscard]] size_t superseded() const { return superseded_; }

 private:
  /// Its run's place in runs_. A row whose run is not described has the first, which is blank.
  [[nodiscard]] size_t place_of(const Result& row) const;
  [[nodiscard]] bool is_same_code(const Result& older, const Result& newest) const;

  std::vector<const RunInfo*> runs_;  ///< The oldest first.
  std::unordered_map<std::string_view, size_t> places_;
  bool has_several_cards_ = false;
  double limit_;
  size_t superseded_ = 0;
};

/// Equal for the matches of one card of B.
std::string card_of_b(const Match& match);

/// A match for each card of B that has the row, against the nearest card of A, and one for each
/// card of A that is left over.
std::vector<Match> match_cards(const Match& match, RunHistory& a, RunHistory& b);

}  // namespace warpgauge::report
