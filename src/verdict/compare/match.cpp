#include "verdict/compare/match.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <unordered_map>
#include <utility>

#include "core/text.hpp"
#include "verdict/compare/repeats.hpp"
#include "verdict/compare/speed.hpp"

namespace warpgauge::report {
namespace {

/// One implementation on one case, split on each side by settings and timing mode.
struct Variants {
  std::vector<Rows> a;
  std::vector<Rows> b;
};

bool same_settings(const Result& a, const Result& b) { return a.settings == b.settings; }

bool same_timing(const Result& a, const Result& b) { return a.timing == b.timing; }

bool same_conditions(const Result& a, const Result& b) {
  return same_settings(a, b) && same_timing(a, b);
}

/// A row without figures may have stopped before its mode was settled.
bool stopped_early(const Result& row, const Result& other) {
  return !row.was_measured() && (row.timing.empty() || row.timing == other.asked_timing);
}

bool same_attempt(const Result& a, const Result& b) {
  return same_settings(a, b) && (stopped_early(a, b) || stopped_early(b, a));
}

/// Moves to `matches` the variants that fit one of the other side, and no other.
void pair_off(Variants& variants, bool (*fit)(const Result&, const Result&),
              std::vector<Match>& matches) {
  for (Rows& a : variants.a) {
    const auto fits = [&](const Rows& b) { return fit(*a.front(), *b.front()); };
    if (std::ranges::count_if(variants.b, fits) != 1) continue;
    const auto b = std::ranges::find_if(variants.b, fits);
    const auto competes = [&](const Rows& candidate) {
      return !candidate.empty() && fit(*candidate.front(), *b->front());
    };
    if (std::ranges::count_if(variants.a, competes) != 1) continue;
    matches.push_back({std::exchange(a, {}), std::move(*b)});
    variants.b.erase(b);
  }
  std::erase(variants.a, Rows{});
}

std::string obstacle_of(const Rows& alone, const std::vector<Rows>& others) {
  if (others.empty()) return {};
  const auto shares_mode = [&](const Rows& other) {
    return same_timing(*alone.front(), *other.front());
  };
  return std::ranges::any_of(others, shares_mode) ? kSettingsDiffer : kModesDiffer;
}

bool lost_mode(const Result& b, const std::vector<Rows>& unmatched_a) {
  return !b.asked_timing.empty() && std::ranges::any_of(unmatched_a, [&](const Rows& a) {
    return a.front()->timing == b.asked_timing && same_settings(*a.front(), b);
  });
}

std::vector<Variants> variants_of(const ResultSet& a, const ResultSet& b) {
  std::vector<Variants> all;
  std::unordered_map<std::string, size_t> places;
  for (const auto& [results, side] : {std::pair{&a, &Variants::a}, {&b, &Variants::b}}) {
    Rows rows;
    for (const Result& row : results->results) rows.push_back(&row);
    const auto case_of = [](const Result& row) {
      return join({row.benchmark, row.impl, row.params.key()}, "\n\n");
    };
    const auto variant_of = [](const Result& row) {
      return row.settings.key() + "\n\n" + row.timing;
    };
    for (const Rows& same_case : split_by(rows, case_of)) {
      const auto [place, is_new] = places.try_emplace(case_of(*same_case.front()), all.size());
      if (is_new) all.emplace_back();
      all[place->second].*side = split_by(same_case, variant_of);
    }
  }
  return all;
}

}  // namespace

const Result* leading_row(const Rows& repeats) {
  const auto rank = [](const Result* row) {
    return is_failure(row->status) ? 2 : row->was_measured() ? 1 : 0;
  };
  if (repeats.empty()) return nullptr;
  return *std::ranges::max_element(repeats.rbegin(), repeats.rend(), {}, rank);
}

std::vector<Match> match_rows(const ResultSet& a, const ResultSet& b, bool across_settings) {
  std::vector<Match> matches;
  for (Variants& left : variants_of(a, b)) {
    const Variants all = left;
    pair_off(left, same_conditions, matches);
    pair_off(left, same_attempt, matches);
    if (across_settings) pair_off(left, same_timing, matches);
    for (const Rows& rows : left.a) matches.push_back({rows, {}, obstacle_of(rows, all.b)});
    for (const Rows& rows : left.b)
      matches.push_back({{}, rows, obstacle_of(rows, all.a), lost_mode(*rows.front(), left.a)});
  }
  return matches;
}

void pair_sms_by_rank(std::vector<Match>& matches) {
  const auto figure_of = [](const Rows& repeats) {
    return Readings(repeats, repeats.back()->primary).median().value_or(NAN);
  };
  // A row that failed keeps its partner, as its verdict is about its status.
  const auto is_sound = [&](const Rows& repeats) {
    return std::ranges::all_of(repeats, &Result::was_measured) && std::isfinite(figure_of(repeats));
  };
  std::map<std::string, std::vector<Match*>> curves;
  for (Match& match : matches) {
    if (!match.on_two_cards || match.b.back()->axis != "sm") continue;
    if (!is_sound(match.a) || !is_sound(match.b)) continue;
    const Result& row = *match.b.back();
    Params series = row.params;
    series.set(row.axis, false);
    curves[join({row.benchmark, row.impl, row.primary, series.key(), row.settings.key(),
                 card_of_b(match)},
                "\n\n")]
        .push_back(&match);
  }
  for (auto& [key, points] : curves) {
    std::vector<Rows> baselines;
    for (const Match* point : points) baselines.push_back(point->a);
    std::ranges::sort(baselines, {},
                      [&](const Rows& a) { return std::pair(figure_of(a), a.back()); });
    std::ranges::sort(points, {},
                      [&](const Match* point) { return std::pair(figure_of(point->b), point); });
    for (size_t i = 0; i < points.size(); ++i) {
      points[i]->a = std::move(baselines[i]);
      points[i]->by_rank = true;
    }
  }
}

}  // namespace warpgauge::report
