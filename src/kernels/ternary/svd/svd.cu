// ternary/svd: a truncated SVD, A ~ U diag(S) V'.
//
// U and V must be orthonormal, with u' A v = s for each pair of columns. The error of the
// approximation then follows from S alone, which is held against the singular values of a full SVD.

#include "kernels/ternary/svd/svd.hpp"

#include <algorithm>
#include <functional>
#include <numeric>

#include "gpu/host/handles.hpp"
#include "kernels/ternary/svd/cusolver.hpp"
#include "kernels/ternary/svd/matrix.cuh"
#include "measure/inputs/own_generator.cuh"
#include "measure/timing/in_turn.hpp"

namespace warpgauge::ternary {
namespace {

const Parameter kData = choice_of("data", "the matrix; dense is fp32", {"dense", "packed"});
/// Of an entry of U'U and V'V, and of a singular value as a share of the largest.
constexpr double kError = 1e-4;

Svd svd_of(const Params& params) {
  const bool is_packed = params.text("data") == "packed";
  const Shape& shape = matrix_shape(params, "ROWSxWIDTH", is_packed ? 32 : 1);
  const int64_t rank = params.integer("rank");
  const int64_t shorter = std::ranges::min(shape);
  const int64_t columns = std::min(rank + params.integer("oversampling"), shorter);
  if (rank > shorter) throw usage_error("rank is more than the shorter side of the matrix");
  if (columns > Svd::kMostColumns) throw usage_error("rank + oversampling is at most 64");
  if (element_count(shape) > 1 << 30)
    throw usage_error("the full SVD that checks it takes at most 2^30 elements");
  return {is_packed,
          static_cast<int>(shape[0]),
          static_cast<int>(shape[1]),
          static_cast<int>(rank),
          static_cast<int>(columns),
          static_cast<int>(params.integer("steps"))};
}

/// The least that subspace iteration may give for value `i`. Each value beyond the subspace, less a
/// margin of four, leaks into it by a power of their ratio, times what an unlucky start adds.
WG_HOST_DEVICE double least_value(const Svd& svd, const double* spectrum, int i) {
  constexpr double kBadLuck = 30;
  double leak = 0;
  for (int j = svd.columns - 4 > i ? svd.columns - 4 : i + 1; j < svd.shorter() && spectrum[j] > 0;
       ++j)
    leak += pow(spectrum[j] / spectrum[i], 4.0 * svd.steps + 2);
  return spectrum[i] / sqrt(1 + kBadLuck * (svd.columns < svd.shorter() ? leak : 0));
}

Reference orthonormal(const Svd& svd, const double* spectrum, int output, int64_t length) {
  const int rank = svd.rank;
  return row_reference(int64_t{rank} * rank, length,
                       [=] WG_HOST_DEVICE(const Io& io, const Team& team, int64_t pair) {
                         const int64_t a = pair / rank;
                         const int64_t b = pair % rank;
                         double dot = 0;
                         for (int64_t i = team.first(); i < length; i += team.step())
                           dot += io.out(output, i * rank + a) * io.out(output, i * rank + b);
                         dot = team.sum(dot);
                         // Past the matrix's own rank, a column means nothing.
                         const bool counts = fmin(spectrum[a], spectrum[b]) > kError * spectrum[0];
                         if (team.leads() && counts && !(fabs(dot - (a == b ? 1 : 0)) <= kError))
                           io.reject(output, a);
                       });
}

Reference against_spectrum(const Svd& svd, const double* spectrum) {
  const int64_t count = int64_t{svd.rows} * svd.width;
  const auto values = [=] WG_HOST_DEVICE(const Io& io, const Team& team, int64_t column) {
    double total = 0;
    for (int64_t i = team.first(); i < count; i += team.step()) {
      total += io.out(0, i / svd.width * svd.rank + column) *
               entry(svd.is_packed, io.packed<void>(0), i) *
               io.out(2, i % svd.width * svd.rank + column);
    }
    total = team.sum(total);
    if (!team.leads()) return;
    io.expect(1, column, total, spectrum[0]);
    const double found = io.out(1, column);
    const double slack = kError * spectrum[0];
    if (found > spectrum[column] + slack ||
        found < least_value(svd, spectrum, static_cast<int>(column)) - slack)
      io.reject(1, column, spectrum[column]);
  };
  return in_turn({orthonormal(svd, spectrum, 0, svd.rows), orthonormal(svd, spectrum, 2, svd.width),
                  row_reference(svd.rank, count, values)});
}

/// Rotates pairs of columns until all are orthogonal. Their lengths are then the singular values.
std::vector<double> spectrum_on_host(const Svd& svd, const void* a) {
  const int64_t m = svd.longer();
  const int n = svd.shorter();
  std::vector<double> tall(m * n);
  for (int64_t i = 0; i < m * n; ++i) tall[i] = tall_entry(svd, a, i);
  const auto dot = [&](int p, int q) {
    return std::inner_product(&tall[p * m], &tall[p * m] + m, &tall[q * m], 0.0);
  };
  constexpr int kSweeps = 16;
  for (int step = 0; step < kSweeps * n; ++step) {
    for (int p = step % n, q = p + 1; q < n; ++q) {
      const double angle = std::atan2(2 * dot(p, q), dot(p, p) - dot(q, q)) / 2;
      const double cosine = std::cos(angle);
      const double sine = std::sin(angle);
      for (int64_t i = 0; i < m; ++i) {
        const double x = tall[p * m + i];
        tall[p * m + i] = cosine * x + sine * tall[q * m + i];
        tall[q * m + i] = cosine * tall[q * m + i] - sine * x;
      }
    }
  }
  std::vector<double> values(n);
  for (int i = 0; i < n; ++i) values[i] = std::sqrt(dot(i, i));
  std::ranges::sort(values, std::greater{});
  return values;
}

Reference svd_reference(const Svd& svd) {
  return {[svd](const CheckIo& io, cudaStream_t stream) {
            const DeviceBuffer buffer(svd.shorter() * int64_t{sizeof(double)});
            auto* spectrum = reinterpret_cast<double*>(buffer.data());
            find_spectrum(svd, io.call->inputs[0].data, spectrum, stream);
            against_spectrum(svd, spectrum).on_device(io, stream);
            check(cudaStreamSynchronize(stream), "checking an SVD");
          },
          [svd](const CheckIo& io) {
            against_spectrum(svd, spectrum_on_host(svd, io.inputs[0].data).data()).on_host(io);
          }};
}

/// The sum of 64 outer products of signs, each 0.9 times the one before, and a little noise. Its
/// variance is close to 1. Packed, it is rounded to -1, 0 and 1, and each 32 of those make two
/// words: which are not 0, and which are negative.
struct LowRank {
  int64_t width;
  bool is_packed;

  [[nodiscard]] WG_HOST_DEVICE float entry_at(uint64_t key, int64_t i) const {
    const uint64_t signs = random_bits(key + 1, i / width) ^ random_bits(key + 2, i % width);
    int sum = static_cast<int16_t>(random_bits(key, i)) / 8;
    for (int term = 0, size = 28'500; term < 64; ++term, size = size * 9 / 10)
      sum += (signs >> term & 1U) != 0 ? -size : size;
    return static_cast<float>(sum) * 0x1p-16F;
  }

  WG_HOST_DEVICE double operator()(const InputGenerator& from, int64_t i) const {
    if (!is_packed) return entry_at(from.key, i);
    uint32_t word = 0;
    for (int bit = 0; bit < 32; ++bit) {
      const float value = entry_at(from.key, i / 2 * 32 + bit);
      if (i % 2 == 0 ? fabsf(value) > 0.5F : value < -0.5F) word |= 1U << bit;
    }
    return static_cast<int32_t>(word);
  }
};

Problem svd_problem(const Params& params) {
  const Svd svd = svd_of(params);
  const Accuracy accuracy{.roundings = 1, .loss = kError};
  Problem problem{.inputs = {{.name = "a",
                              .dtype = svd.is_packed ? DType::int32 : DType::fp32,
                              .shape = {svd.rows, svd.width / (svd.is_packed ? 16 : 1)},
                              .generator = own_generator(LowRank{svd.width, svd.is_packed})}},
                  .outputs = {{"u", DType::fp32, {svd.rows, svd.rank}, accuracy},
                              {"s", DType::fp32, {svd.rank}, accuracy},
                              {"v", DType::fp32, {svd.width, svd.rank}, accuracy}},
                  .reference = svd_reference(svd),
                  .is_long_running = true};
  problem.streaming(4.0 * (svd.steps + 1) * svd.columns * svd.rows * svd.width);
  return problem;
}

std::vector<NativeImpl> implementations() {
  std::vector<NativeImpl> all = tiers(
      [](const Params& params, Tier tier) { return subspace_iteration(svd_of(params), tier); });
  all.push_back({"cusolver", [](const Params& params) { return cusolver_kernel(svd_of(params)); }});
  return all;
}

std::vector<Params> cases_of(SizeClass size_class) {
  const auto of = [](const Shape& shape, int64_t rank, int64_t steps) {
    return Params{{"shape", shape}, {"rank", rank}, {"steps", steps}};
  };
  switch (size_class) {
    case SizeClass::quick:
    case SizeClass::reference: return of_shapes({{4096, 1024}});
    case SizeClass::small:
      return {of({1, 32}, 1, 1), of({33, 32}, 25, 2), of({101, 480}, 7, 0), of({1000, 96}, 50, 3)};
    case SizeClass::large: return of_shapes({{65'536, 2048}, {1'048'576, 64}});
    default: return {};
  }
}

const Registration kSvd({
    .name = "ternary/svd",
    .summary = "a truncated SVD by subspace iteration; the shape is ROWSxWIDTH",
    .bytes_formula = "A + 4 rank (rows + width + 1)",
    .flops_formula = "4 (steps + 1) (rank + oversampling) rows width",
    .parameters = {kData,
                   {.name = "rank",
                    .initial = int64_t{16},
                    .help = "singular values to find",
                    .range = IntegerRange{1, Svd::kMostColumns}},
                   {.name = "oversampling",
                    .initial = int64_t{8},
                    .help = "columns of the subspace beyond the rank",
                    .range = IntegerRange{0, Svd::kMostColumns}},
                   {.name = "steps",
                    .initial = int64_t{4},
                    .help = "multiplications by A A'",
                    .range = IntegerRange{0, 32}}},
    .sizes = {[](SizeClass size_class, DType) { return with_each(kData, cases_of(size_class)); }},
    .problem = svd_problem,
    .native = implementations(),
    .display = {.is_ranked_by_ceiling = false},
});

}  // namespace
}  // namespace warpgauge::ternary
