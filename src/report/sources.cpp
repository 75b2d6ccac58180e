#include "report/sources.hpp"

#include "core/results_file.hpp"

namespace warpgauge {

void load_results(const std::string& source, ResultSet& into) { read_results(source, into); }

}  // namespace warpgauge
