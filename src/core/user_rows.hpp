#pragma once

// How a row shows that it is of a user's own code.

#include <string_view>

namespace warpgauge {

/// The group of the functions that a user's program measures. No command repeats their rows.
constexpr std::string_view kUserGroup = "user/";

/// A note that starts so goes on with the value of --plugin.
constexpr std::string_view kPluginNote = "plugin: ";

}  // namespace warpgauge
