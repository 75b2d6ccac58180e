#pragma once

// fmt, header-only. Include this and not fmt's own header: each file would otherwise compile the
// whole formatter again, which often takes longer than the file itself.

#include <fmt/format.h>

// From fmt 11 on, the formatter is not a template.
#if FMT_VERSION < 110000
extern template void fmt::detail::vformat_to(fmt::detail::buffer<char>&, fmt::string_view,
                                             fmt::format_args, fmt::detail::locale_ref);
#endif
