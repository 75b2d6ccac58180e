#include "core/format.hpp"

#if FMT_VERSION < 110000
template void fmt::detail::vformat_to(fmt::detail::buffer<char>&, fmt::string_view,
                                      fmt::format_args, fmt::detail::locale_ref);
#endif
