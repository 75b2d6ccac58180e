// Our own parser, since no library for CSV is in both Debian and conda-forge.

#include "results/csv/records.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "core/format.hpp"
#include "core/text.hpp"

namespace warpgauge::report {
namespace {

constexpr std::string_view kSeparators = ",;\t|";
constexpr const char* kFiller = ",;\t|\" ";

/// More columns than any spreadsheet has.
constexpr size_t kMaxCells = 20'000;

bool holds_nothing(std::string_view line) {
  // An open quote starts a cell that goes on in the next line.
  if (std::ranges::count(line, '"') % 2 != 0) return false;
  const size_t first = line.find_first_not_of(kFiller);
  if (first == std::string_view::npos) return true;
  return to_lower(line.substr(first, line.find_last_not_of(kFiller) + 1 - first)) == "sep=";
}

}  // namespace

std::optional<CsvRecord> CsvRecords::next() {
  auto line = lines_.next();
  while (line && holds_nothing(*line)) line = lines_.next();
  if (!line) return std::nullopt;
  if (separator_ == 0) learn_separator(*line);
  return split_record(std::move(*line));
}

void CsvRecords::learn_separator(std::string_view header) {
  if (header.find('\0') != std::string_view::npos) {
    throw usage_error(lines_.where() + ": this is not UTF-8 text; save it as CSV in UTF-8");
  }
  // Empty columns at the end do not count: they may be of another separator than the names.
  header = header.substr(0, header.find_last_not_of(kFiller));
  separator_ =
      std::ranges::max(kSeparators, {}, [&](char c) { return std::ranges::count(header, c); });
  spaced_ = header.substr(header.find(separator_) + 1).starts_with(' ');
}

CsvRecord CsvRecords::split_record(std::string line) {
  CsvRecord record{.where = lines_.where()};
  record_bytes_ = line.size();
  for (size_t at = 0; at <= line.size(); ++at) {
    if (record.cells.size() == kMaxCells) {
      throw usage_error(
          fmt::format("{}: the row has more cells than the limit of {}", record.where, kMaxCells));
    }
    if (spaced_ && at > 0 && line[at] == ' ') ++at;
    if (line[at] == '"') {
      const std::string where = fmt::format("{}: column {}", record.where, record.cells.size() + 1);
      record.cells.push_back(with_context(where, [&] { return quoted_cell(line, at); }));
    } else {
      const size_t end = std::min(line.find(separator_, at), line.size());
      record.cells.push_back(line.substr(at, end - at));
      at = end;
    }
  }
  return record;
}

std::string CsvRecords::quoted_cell(std::string& line, size_t& at) {
  std::string cell;
  for (++at; line[at] != '"' || line[at + 1] == '"';) {
    if (at < line.size()) {
      cell += line[at];
      at += line[at] == '"' ? 2 : 1;
      continue;
    }
    auto more = lines_.next();
    if (!more) throw usage_error("a quote is never closed; the file may have been cut short");
    record_bytes_ += more->size() + 1;
    if (record_bytes_ > kMaxTextBytes) {
      throw usage_error(fmt::format("the row is over the limit of {} MiB", kMaxTextBytes >> 20U));
    }
    cell += '\n';
    line = std::move(*more);
    at = 0;
  }
  at = std::min(line.find_first_not_of(' ', at + 1), line.size());
  if (at < line.size() && line[at] != separator_) {
    throw usage_error(fmt::format("the closing quote is followed by {}, not by the separator {}",
                                  quote(line.substr(at, 1)), quote({&separator_, 1})));
  }
  return cell;
}

}  // namespace warpgauge::report
