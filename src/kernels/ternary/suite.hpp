#pragma once

// What the ternary benchmarks share on the host.

#include <cstdint>
#include <string>
#include <vector>

#include "measure/spec/benchmark.hpp"

namespace warpgauge::ternary {

enum class Tier { naive, warp, ptx };

std::vector<NativeImpl> tiers(Kernel (*bind)(const Params&, Tier));

/// The first of `choices` is its default.
Parameter choice_of(std::string name, std::string help, std::vector<std::string> choices);

/// The place of a case's value among the choices, as an enumeration in the same order.
template <class Choice>
Choice chosen_in(const Params& params, const Parameter& parameter) {
  int place = 0;
  while (parameter.choices.at(place) != params.text(parameter.name)) ++place;
  return static_cast<Choice>(place);
}

/// Each of `cases` with each choice of the parameter.
std::vector<Params> with_each(const Parameter& parameter, const std::vector<Params>& cases);
std::vector<Params> of_shapes(const std::vector<Shape>& shapes);

/// The elements in 16 bytes of packed data.
constexpr int kPackedVector = 64;

/// Throws a usage error that says `meaning`, unless the shape has two dimensions, each from 1 to
/// 2^31 - 1, and the second is a multiple of `step`.
const Shape& matrix_shape(const Params& params, const std::string& meaning, int64_t step = 1);

/// Random words. As packed values, half are 0.
Input random_words(std::string name, int64_t rows, int64_t words);
Input packed_input(std::string name, int64_t rows, int64_t width);

std::string note_of_bound(double relative_error);

/// Lanes that share a row of so many 16-byte chunks: enough that each has about `each` of them.
int lanes_for(int64_t chunks, int each, int most);

}  // namespace warpgauge::ternary
