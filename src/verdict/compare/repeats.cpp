#include "verdict/compare/repeats.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "core/marks.hpp"
#include "core/text.hpp"
#include "results/references.hpp"
#include "verdict/compare/speed.hpp"
#include "verdict/run_spread.hpp"

namespace warpgauge::report {
namespace {

/// Results without UUIDs still have the index.
std::string card_of(const RunInfo& run) {
  const DeviceInfo& device = run.device;
  const std::string place = run.host + " " + std::to_string(device.index);
  return device.name + "\n" + (device.uuid.empty() ? place : device.uuid);
}

bool same_commit(const RunInfo& a, const RunInfo& b) {
  return a.commit == b.commit && a.version == b.version;
}

/// A run without peers names no PyTorch, which is no difference.
bool same_software(const RunInfo& a, const RunInfo& b) {
  return std::ranges::all_of(a.software, [&](const Params::Entry& entry) {
    const Value* other = b.software.find(entry.first);
    return other == nullptr || *other == entry.second;
  });
}

/// Whether the commit says which code was measured.
bool is_pinned(const RunInfo& run, const Result& row) {
  return !run.commit.empty() && run.commit != "unknown" && !run.commit.ends_with("-dirty") &&
         row.role != ImplRole::user;
}

/// 0 for the same card, 1 for another of its model, and 2 for any other.
int distance(const RunInfo& a, const RunInfo& b) {
  if (card_of(a) == card_of(b)) return 0;
  return is_same_model(a.device, b.device) ? 1 : 2;
}

/// For each card of B, its baseline among A's, which is not empty. Of those that are as near, it is
/// one that no other card has, or else the newest.
std::vector<const Repeats*> baselines_of(const std::vector<Repeats>& a,
                                         const std::vector<Repeats>& b) {
  std::vector<const Repeats*> baselines(b.size());
  std::set<const Repeats*> taken;
  for (const int wanted : std::array{0, 1, 2}) {
    for (size_t i = 0; i < b.size(); ++i) {
      if (baselines[i] != nullptr) continue;
      const Repeats& nearest = *std::ranges::min_element(a, {}, [&](const Repeats& card) {
        return std::pair(distance(*card.run, *b[i].run), taken.contains(&card));
      });
      if (distance(*nearest.run, *b[i].run) == wanted) taken.insert(baselines[i] = &nearest);
    }
  }
  return baselines;
}

}  // namespace

RunHistory::RunHistory(const ResultSet& results, double limit) : limit_(limit) {
  static const RunInfo blank;
  runs_.push_back(&blank);
  std::set<std::string> cards;
  for (const RunInfo& run : results.runs) {
    runs_.push_back(&run);
    cards.insert(card_of(run));
  }
  has_several_cards_ = cards.size() > 1;
  // Of two that started in one second, the one that was read later is the newer.
  std::ranges::sort(runs_.begin() + 1, runs_.end(), {},
                    [](const RunInfo* run) { return std::pair(run->started, run); });
  for (size_t i = 1; i < runs_.size(); ++i) places_[runs_[i]->id] = i;
}

size_t RunHistory::place_of(const Result& row) const {
  const auto place = places_.find(row.run);
  return place == places_.end() ? 0 : place->second;
}

bool RunHistory::is_same_code(const Result& older, const Result& newest) const {
  if (older.run == newest.run) return true;
  const RunInfo& run = *runs_[place_of(newest)];
  const RunInfo& older_run = *runs_[place_of(older)];
  if (!same_commit(older_run, run) || !same_software(older_run, run)) return false;
  if (is_pinned(run, newest) || !older.was_measured() || !is_speed(older.primary)) return true;
  const auto before = Readings({&older}, older.primary).median();
  const auto after = Readings({&newest}, older.primary).median();
  const double margin = 1 + std::max({limit_, usual_spread(older), tuning_spread(older)});
  return before && after && *before <= *after * margin && *after <= *before * margin;
}

std::vector<Repeats> RunHistory::repeats_in(const Rows& rows) {
  Rows newest_first = rows;
  std::ranges::sort(newest_first, std::greater{},
                    [&](const Result* row) { return std::pair(place_of(*row), row); });
  std::vector<Repeats> cards;
  const auto card = [&](const Result& row) { return card_of(*runs_[place_of(row)]); };
  for (Rows& same_card : split_by(newest_first, card)) {
    const Result& newest = *same_card.front();
    // What was measured again on an idle GPU, as by --resume, replaces what was not.
    if (!is_busy(newest)) {
      std::erase_if(same_card, [&](const Result* row) {
        return row->run != newest.run && is_spoilt_by_load(*row);
      });
    }
    superseded_ +=
        std::erase_if(same_card, [&](const Result* row) { return !is_same_code(*row, newest); });
    cards.push_back({runs_[place_of(newest)], {same_card.rbegin(), same_card.rend()}});
  }
  return cards;
}

void RunHistory::keep_newest_commit(std::vector<Repeats>& cards) {
  if (cards.empty()) return;
  const RunInfo& newest = *cards.front().run;
  const auto is_older = [&](const Repeats& card) { return !same_commit(*card.run, newest); };
  for (const Repeats& card : cards) superseded_ += is_older(card) ? card.rows.size() : 0;
  std::erase_if(cards, is_older);
}

bool RunHistory::is_outdated(const Repeats& repeats) const {
  const RunInfo& run = *repeats.run;
  if (!same_commit(run, *runs_.back())) return true;
  const Result& row = *repeats.rows.back();
  if (is_pinned(run, row) || run.command.size() < 2 || run.command[1] != "run") return false;
  // The code may have been edited since, and the same command then stopped short of the row.
  return std::any_of(runs_.begin() + static_cast<ptrdiff_t>(place_of(row)) + 1, runs_.end(),
                     [&](const RunInfo* later) {
                       return later->command == run.command && card_of(*later) == card_of(run) &&
                              std::ranges::count(later->command, "--resume") == 0;
                     });
}

const RunInfo* RunHistory::card_to_name(const RunInfo& run) const {
  return has_several_cards_ ? &run : nullptr;
}

std::string card_of_b(const Match& match) {
  return match.card_b == nullptr ? "" : card_of(*match.card_b);
}

std::vector<Match> match_cards(const Match& match, RunHistory& a, RunHistory& b) {
  const std::vector<Repeats> cards_a = a.repeats_in(match.a);
  std::vector<Repeats> cards_b = b.repeats_in(match.b);
  b.keep_newest_commit(cards_b);
  const std::vector<const Repeats*> baselines = cards_a.empty()
                                                    ? std::vector<const Repeats*>(cards_b.size())
                                                    : baselines_of(cards_a, cards_b);

  std::vector<Match> matches;
  for (size_t i = 0; i < cards_b.size(); ++i) {
    const Repeats* baseline = baselines[i];
    matches.push_back(
        {.a = baseline == nullptr ? Rows() : baseline->rows,
         .b = cards_b[i].rows,
         .obstacle = match.obstacle,
         .lost_mode = match.lost_mode,
         .is_outdated = b.is_outdated(cards_b[i]),
         .card_a = baseline == nullptr ? nullptr : a.card_to_name(*baseline->run),
         .card_b = b.card_to_name(*cards_b[i].run),
         .on_two_cards = baseline != nullptr && distance(*baseline->run, *cards_b[i].run) > 0});
  }
  for (const Repeats& card : cards_a) {
    if (std::ranges::count(baselines, &card) > 0 || !same_commit(*card.run, *cards_a.front().run))
      continue;
    matches.push_back({.a = card.rows,
                       .obstacle = cards_b.empty() ? match.obstacle : kFewerCards,
                       .card_a = a.card_to_name(*card.run)});
  }
  return matches;
}

}  // namespace warpgauge::report
