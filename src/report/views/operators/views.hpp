#pragma once

// The reports of --by, which gather the rows of operators over shapes and runs.

#include <string>
#include <string_view>
#include <vector>

#include "core/result.hpp"
#include "report/document/document.hpp"

namespace warpgauge::report {

enum class View { operators, summary, models };

View parse_view(std::string_view text);

/// "operator", "summary" or "model".
std::string view_name(View view);

/// Throws a usage error if `results` have no row for the view. Views are anonymous.
Document compose_view(ResultSet results, View view);

struct OperatorPage {
  std::string
      stem;  ///< Of its file: safe as a name, and unlike the others even if case is ignored.
  Document document;
};

/// View::operators, with a document for each operator.
std::vector<OperatorPage> compose_operator_pages(ResultSet results);

}  // namespace warpgauge::report
