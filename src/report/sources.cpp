#include "report/sources.hpp"

#include "core/results_file.hpp"
#include "report/csv_reader.hpp"
#include "report/references.hpp"

namespace warpgauge {

void load_results(const std::string& source, ResultSet& into) {
  std::error_code ignored;
  if (!is_reference(source) || std::filesystem::exists(source, ignored))
    return is_csv(source) ? read_csv(source, into) : read_results(source, into);
  const ResultSet& reference = reference_named(source);
  into.runs.insert(into.runs.end(), reference.runs.begin(), reference.runs.end());
  into.results.insert(into.results.end(), reference.results.begin(), reference.results.end());
}

}  // namespace warpgauge
