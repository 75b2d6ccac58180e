#pragma once

#include <string_view>

#include "models/gguf/header.hpp"
#include "models/model.hpp"

namespace warpgauge::gguf {

/// The model that a header describes, without a name. Throws a usage error that names the key or
/// tensor of a bad value.
Model read_model(const Header& header);

/// The key that gives `dim`, after the architecture's name: "attention.head_count".
std::string_view key_of(Dim dim);

}  // namespace warpgauge::gguf
