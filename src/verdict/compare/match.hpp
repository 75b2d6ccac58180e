#pragma once

// Which rows of one set of results stand for which of another.

#include <string>
#include <vector>

#include "core/result.hpp"
#include "results/grouping.hpp"

namespace warpgauge::report {

constexpr const char* kSettingsDiffer = "the settings differ";
constexpr const char* kModesDiffer = "the timing modes differ";

/// One row on both sides, with all its repeats. One side may be empty.
struct Match {
  Rows a;
  Rows b;
  std::string obstacle;    ///< Why it is alone, if the other side has its case in another form.
  bool lost_mode = false;  ///< B was asked for the timing mode of A, and could not be timed in it.
  bool is_outdated = false;         ///< B has it only from an older build than its last run's.
  const RunInfo* card_a = nullptr;  ///< Its newest run there, if that side has several cards.
  const RunInfo* card_b = nullptr;
  bool on_two_cards = false;
  bool by_rank = false;  ///< They are of two SMs that have the same rank on their cards.
};

/// The repeat that stands for all: the last that failed, else the last measured, else the last.
/// Null if there is none.
const Result* leading_row(const Rows& repeats);

/// In the order of `a`, then of `b`. Figures from two timing modes are never paired, nor those from
/// different settings unless `across_settings`.
std::vector<Match> match_rows(const ResultSet& a, const ResultSet& b, bool across_settings);

/// An SM's number says nothing of its place on another die. So on two cards, the points of a curve
/// over SMs are paired again: the least figure with the least, and so on.
void pair_sms_by_rank(std::vector<Match>& matches);

}  // namespace warpgauge::report
