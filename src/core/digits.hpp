#pragma once

// Plain numbers as people read and type them, in any language.

#include <string>
#include <string_view>

namespace warpgauge {

/// Without an exponent wherever that stays short.
std::string significant(double value, int digits);

/// "3,142", "31.4", "0.314": whole from 100 up, and three significant digits below that.
std::string format_number(double value);

/// "1,000", "0.25": for a round figure, with no zeros after its last decimal.
std::string format_brief(double value);

/// 0.05 from "5%". Throws a usage error.
double parse_percentage(std::string_view text);

}  // namespace warpgauge
