// What a comparison says beside its figures.

#include <set>

#include "report/document/figures.hpp"
#include "report/document/language.hpp"
#include "report/document/notes.hpp"
#include "report/views/compare/changes.hpp"
#include "results/check_warnings.hpp"
#include "verdict/compare/speed.hpp"

namespace warpgauge::report {
namespace {

void note_side(std::string_view side, const Rows& repeats, const RunInfo* card,
               std::vector<std::string>& notes) {
  if (card != nullptr)
    notes.push_back(tr("{} in {}", tr("GPU {} of run {}", card->device.index, card->id), side));
  std::set<std::string> warnings;
  size_t failures = 0;
  for (const Result* row : repeats) {
    failures += is_failure(row->status) ? 1 : 0;
    for (const Note& note : notes_of(*row)) {
      if (note.is_warning) warnings.insert(note.text);
    }
  }
  if (failures > 0 && failures < repeats.size()) {
    warnings.insert(tr("{} of {} repeats failed", failures, repeats.size()));
  }
  if (const size_t measured = measured_rows(repeats).size();
      measured > 0 && measured + failures < repeats.size()) {
    warnings.insert(
        tr("{} of {} repeats not measured", repeats.size() - measured - failures, repeats.size()));
  }
  for (const std::string& text : warnings) notes.push_back(tr("{} in {}", text, side));
}

void note_contrasts(const RowChange& change, std::vector<std::string>& notes) {
  const Result& a = *change.a;
  const Result& b = *change.b;
  if (change.match.by_rank)
    notes.push_back(tr("paired with the SM of the same rank in A, as the cards differ"));
  if (a.settings != b.settings) {
    const auto words = [](const Params& given) {
      return given.empty() ? tr("the defaults") : to_string(given);
    };
    notes.push_back(tr("{} in A, {} in B", words(a.settings), words(b.settings)));
  }
  if (!a.sass.empty() && !b.sass.empty() && a.sass != b.sass) {
    notes.emplace_back(tr("the machine code differs"));
  }
  const auto clock_a = Readings(change.match.a, metric::kClock).median();
  const auto clock_b = Readings(change.match.b, metric::kClock).median();
  if (clock_a && clock_b && clocks_differ(*clock_a, *clock_b)) {
    notes.push_back(*clock_b < *clock_a ? tr("a lower SM clock in B")
                                        : tr("a higher SM clock in B"));
  }
}

void add_warnings(std::string_view letter, const Side& side, const Side& other, size_t superseded,
                  std::vector<std::string>& warnings) {
  std::ranges::move(all_warnings(side.results), std::back_inserter(warnings));
  if (side.shared_runs > 0) {
    warnings.push_back(tr("left out of {}: {} that {} has too", side.name,
                          format_count(side.shared_runs, "run"), other.name));
  }
  if (superseded > 0) {
    warnings.push_back(tr("left out of {}: {} that a newer build measured again", letter,
                          format_count(superseded, "row")));
  }
}

}  // namespace

std::vector<std::string> notes_on(const RowChange& change) {
  const Match& match = change.match;
  std::vector<std::string> notes;
  if (!match.obstacle.empty()) notes.push_back(tr(match.obstacle));
  if (match.is_outdated) notes.push_back(tr("B has it only from an older build"));
  note_side("A", match.a, match.card_a, notes);
  note_side("B", match.b, match.card_b, notes);
  if (change.is_matched()) note_contrasts(change, notes);
  const double percent = 100 * change.spread.value_or(0);
  if (change.by_allowance) {
    notes.push_back(tr("within the fixed allowance of {:.0f}% for its kind", percent));
  } else if (change.within_spread) {
    notes.push_back(tr("may move by {:.0f}% between runs", percent));
  }
  return notes;
}

std::vector<std::string> warnings_of(const Changes& changes) {
  std::vector<std::string> warnings;
  add_warnings("A", *changes.a, *changes.b, changes.superseded_a, warnings);
  add_warnings("B", *changes.b, *changes.a, changes.superseded_b, warnings);
  return warnings;
}

}  // namespace warpgauge::report
