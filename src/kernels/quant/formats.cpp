#include "kernels/quant/formats.hpp"

#include "core/error.hpp"
#include "core/text.hpp"

namespace warpgauge::quant {

std::vector<std::string> format_names() {
  std::vector<std::string> names;
  names.reserve(kFormats.size());
  for (const Format format : kFormats) names.emplace_back(info_of(format).name);
  return names;
}

Format parse_format(std::string_view name) {
  const std::string lower = to_lower(trim(name));
  if (lower == "q1_0_g128") return Format::q1_0;
  if (lower == "fp16" || lower == "half" || lower == "float16") return Format::f16;
  for (const Format format : kFormats) {
    if (lower == info_of(format).name) return format;
  }
  throw usage_error("there is no kernel for the format " + quote(name) + ", only for " +
                    join(format_names(), ", "));
}

}  // namespace warpgauge::quant
