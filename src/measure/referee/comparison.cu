#include <cuda_runtime.h>

#include "measure/referee/comparison.hpp"
#include "measure/referee/elements.cuh"
#include "measure/referee/fold.cuh"

namespace warpgauge {
namespace {

/// Coarser types are for quantising, where the way of rounding is part of the function.
constexpr int kFewestDigitsToTruncate = 8;

struct FindingsTotal : Findings {
  WG_HOST_DEVICE void merge(const Findings& other) {
    if (other.first_bad < first_bad) {
      first_bad = other.first_bad;
      expected = other.expected;
      found = other.found;
    }
    last_bad = std::max(last_bad, other.last_bad);
    first_column = std::min(first_column, other.first_column);
    last_column = std::max(last_column, other.last_column);
    count += other.count;
    zeros += other.zeros;
    nans += other.nans;
    max_error_bits = std::max(max_error_bits, other.max_error_bits);
  }

  WG_HOST_DEVICE void add(unsigned long long i, int64_t width, double right, double wrong) {
    const double error = std::isnan(wrong - right) ? INFINITY : fabs(wrong - right);
    unsigned long long bits = 0;
    memcpy(&bits, &error, sizeof error);
    merge({i, i, i % width, i % width, 1, wrong == 0 ? 1U : 0U, std::isnan(wrong) ? 1U : 0U, bits,
           right, wrong});
  }
};

WG_HOST_DEVICE void merge_into(Deviations& total, const Deviations& other) {
  total.worst = fmax(total.worst, other.worst);
  total.squares += other.squares;
  total.count += other.count;
}

struct ComparisonTotal : Comparison {
  WG_HOST_DEVICE void merge(const ComparisonTotal& other) {
    FindingsTotal all{findings};
    all.merge(other.findings);
    findings = all;
    merge_into(errors, other.errors);
    merge_into(of_zeros, other.of_zeros);
    logs += other.logs;
    inexact += other.inexact;
    lost += other.lost;
    nonzero += other.nonzero;
    caught += other.caught;
    cross += other.cross;
    power += other.power;
  }
};

struct MovementTotal {
  double squares = 0;
  double cross = 0;
  double power = 0;

  WG_HOST_DEVICE void merge(const MovementTotal& other) {
    squares += other.squares;
    cross += other.cross;
    power += other.power;
  }
};

/// How far storing `value` in the format may move it.
WG_HOST_DEVICE double rounding_of(double value, const NumberFormat& format) {
  if (format.digits == 0) return value == rint(value) ? 0 : 0.5;
  const double exponent = value == 0 ? format.min_exponent : logb(value);
  // Kernels may flush the subnormals of fp32 and bf16.
  if (exponent < format.min_exponent && format.min_exponent < -100) return fabs(value);
  const int step = static_cast<int>(fmax(exponent, format.min_exponent)) - format.digits + 1;
  const double steps = ldexp(value, -step);
  if (steps == rint(steps)) return 0;
  return ldexp(format.digits < kFewestDigitsToTruncate ? 0.5 : 1.0, step);
}

/// The same as an Expectation, with nothing in it that device code cannot use.
struct ErrorModel {
  Expectation known;
  double atol;
  double rtol;
  double least_size;

  explicit ErrorModel(const Expectation& expectation)
      : known(expectation),
        atol(expectation.user.atol.value_or(0)),
        rtol(expectation.format.digits > 0 ? expectation.user.rtol.value_or(0) : 0),
        least_size(expectation.user.atol ? 0 : expectation.typical) {}

  [[nodiscard]] WG_HOST_DEVICE double deviation(int64_t i, double exact) const {
    const double size = std::isfinite(exact) ? exact : 0;
    const double relative = known.relative_spread * size;
    const double absolute = size != 0 ? known.absolute_spread : 0;
    const double sigma = sqrt((known.runs > 0 ? known.squares[i] / known.runs : 0) +
                              relative * relative + absolute * absolute);
    // Smooth functions go 3 or 4 deviations at most. An exact 0 that moves at all is at a kink.
    const bool jumps =
        known.reach != nullptr && (exact == 0 || known.reach[i] > 5 * known.amplification * sigma);
    return jumps ? fmax(sigma, 1.25 * known.reach[i] / kMostDeviations) : sigma;
  }

  /// What neither the last rounding nor the user's tolerance explains.
  [[nodiscard]] WG_HOST_DEVICE double excess(double found, double right) const {
    if (found == right || (std::isnan(found) && std::isnan(right))) return 0;
    if (!std::isfinite(right) || std::isnan(found)) return INFINITY;
    const NumberFormat& format = known.format;
    if (std::isinf(found) && found * right > 0) return fmax(format.largest - fabs(right), 0.0);
    return fmax(fabs(found - right) - rounding_of(right, format) - atol -
                    rtol * fmax(fabs(right), least_size),
                0.0);
  }

  /// A double cannot tell large values of int64 apart.
  [[nodiscard]] WG_HOST_DEVICE double excess(const Tensor& found, const Tensor& right,
                                             int64_t i) const {
    if (found.dtype != DType::int64 || right.dtype != DType::int64)
      return excess(element(found, i), element(right, i));
    return excess(static_cast<double>(static_cast<int64_t>(bits_at(found, i) - bits_at(right, i))),
                  0);
  }
};

WG_HOST_DEVICE int one_if(bool condition) { return condition ? 1 : 0; }

WG_HOST_DEVICE double add_error(Deviations& total, double error, double sigma) {
  if (error == 0 && sigma == 0) return 0;
  const double ratio = std::isinf(sigma) ? 0 : error / sigma;
  merge_into(total, {ratio, ratio * ratio, 1});
  return ratio;
}

}  // namespace

double Deviations::rms() const { return count > 0 ? std::sqrt(squares / count) : 0; }

Comparison compare(const Place& place, const Tensor& found, const Expectation& expectation,
                   double limit) {
  const ErrorModel model(expectation);
  const int64_t width = found.width();
  const auto add = [=] WG_HOST_DEVICE(ComparisonTotal & total, int64_t i) {
    const Expectation& known = model.known;
    const double value = element(found, i);
    const double exact = element(known.exact, i);
    double error = model.excess(found, known.exact, i);
    if (error > 0 && known.written.data != nullptr)
      error = fmin(error, model.excess(found, known.written, i));
    const double sigma = std::isnan(value) && error > 0 ? 0 : model.deviation(i, exact);
    const double ratio = add_error(total.errors, error, sigma);
    bool is_lost = false;
    if (std::isfinite(exact)) {
      const double size = model.excess(0, exact);
      total.caught += one_if(add_error(total.of_zeros, size, sigma) > kMostDeviations);
      is_lost = value == 0 && error > 0;
      total.nonzero += one_if(size > 0);
      total.lost += one_if(is_lost);
    }
    if (ratio > 0 && std::isfinite(ratio)) {
      total.logs += log(ratio);
      ++total.inexact;
    }
    if (std::isfinite(value - exact) && !is_special(exact, DType::fp32)) {
      total.cross += (value - exact) * exact;
      total.power += exact * exact;
    }
    if (limit < 0 ? is_lost : ratio > limit) {
      FindingsTotal all{total.findings};
      all.add(i, width, exact, value);
      total.findings = all;
    }
  };
  return fold<ComparisonTotal>(place, found.count(), add);
}

Movement add_run(const Place& place, const Tensor& run, const Expectation& expectation) {
  const Tensor exact = expectation.exact;
  double* squares = expectation.squares;
  const auto add = [=] WG_HOST_DEVICE(MovementTotal & total, int64_t i) {
    const double value = element(exact, i);
    const double moved = element(run, i) - value;
    if (!std::isfinite(moved * moved)) return;
    squares[i] += moved * moved;
    if (!is_special(value, DType::fp32)) total.merge({moved * moved, moved * value, value * value});
  };
  const auto total = fold<MovementTotal>(place, run.count(), add);
  return {std::sqrt(total.squares), total.power > 0 ? total.cross / total.power : 0};
}

void add_amplified_run(const Place& place, const Tensor& run, const Expectation& expectation) {
  const Tensor exact = expectation.exact;
  double* reach = expectation.reach;
  for_each_index(place, run.count(), [=] WG_HOST_DEVICE(int64_t i) {
    if (const double value = element(exact, i); std::isfinite(value))
      reach[i] = fmax(reach[i], fabs(element(run, i) - value));
  });
}

void guess_squares(const Place& place, const Expectation& expectation, double roundoff) {
  // A thread takes a stretch of a row, which is long enough to show the row's size.
  constexpr int64_t kStretch = 128;
  const Tensor exact = expectation.exact;
  const double typical = expectation.typical;
  double* squares = expectation.squares;
  const int64_t width = exact.width();
  const int64_t stretches = (width + kStretch - 1) / kStretch;
  for_each_index(place, exact.rows() * stretches, [=] WG_HOST_DEVICE(int64_t n) {
    const int64_t start = n / stretches * width + n % stretches * width / stretches;
    const int64_t end = n / stretches * width + (n % stretches + 1) * width / stretches;
    double total = 0;
    for (int64_t i = start; i < end; ++i) {
      const double value = element(exact, i);
      if (fabs(value) <= 64 * typical) total += value * value;
    }
    const double least = fmax(total / static_cast<double>(end - start), typical * typical);
    for (int64_t i = start; i < end; ++i) {
      const double value = element(exact, i);
      squares[i] = std::isfinite(value) ? roundoff * roundoff * fmax(value * value, least) : 0;
    }
  });
}

Findings find_changes(const Place& place, const Tensor& before, const Tensor& after) {
  const int64_t width = before.width();
  return fold<FindingsTotal>(place, before.count(),
                             [=] WG_HOST_DEVICE(FindingsTotal & total, int64_t i) {
                               if (bits_at(before, i) != bits_at(after, i))
                                 total.add(i, width, element(before, i), element(after, i));
                             });
}

}  // namespace warpgauge
