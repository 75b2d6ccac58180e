#include "probes/tensor/product_loop.hpp"

#include "core/format.hpp"
#include "core/text.hpp"
#include "probes/loops/ptx_types.hpp"

namespace warpgauge::tensor {
namespace {

constexpr int kSteps = 24;
constexpr int kRegisterBytes = kSlotThreads * 8;

/// Registers NAME_0 and on.
struct Fragment {
  std::string name;
  int count;
  int bits;

  [[nodiscard]] std::string declare() const {
    return fmt::format(".reg .b{} {}_<{}>;\n", bits, name, count);
  }

  /// Volatile, or fragments with the same content would be one.
  [[nodiscard]] std::string load(int first) const {
    std::string text;
    for (int i = 0; i < count; ++i)
      text += fmt::format("ld.volatile.global.b{} {}_{}, [own + {}];\n", bits, name, i,
                          (first + i) * kRegisterBytes);
    return text;
  }

  [[nodiscard]] std::string store(int first) const {
    std::string text;
    for (int i = 0; i < count; ++i)
      text += fmt::format("st.global.b{} [outputs + {}], {}_{};\n", bits,
                          (first + i) * kRegisterBytes, name, i);
    return text;
  }

  [[nodiscard]] std::string list() const {
    std::vector<std::string> names(count);
    for (int i = 0; i < count; ++i) names[i] = fmt::format("{}_{}", name, i);
    return "{" + join(names, ", ") + "}";
  }
};

loops::Loop begin_loop(const Product& product) {
  return {.label = name_of(product),
          .setup = fmt::format(".reg .b64 own; rem.u32 tmp, tid, {}; mad.wide.u32 own, tmp, 8, "
                               "values; mad.wide.u32 outputs, tmp, 8, outputs;\n",
                               kSlotThreads),
          .expected = product.expected,
          .most_threads = 512,
          .oldest_arch = product.oldest_arch};
}

std::string shape_of(const Product& product) {
  return fmt::format("m{}n{}k{}", product.m, product.n, product.k);
}
std::string bit_operation(const Product& product) {
  return product.type == "b1" ? "." + product.operation + ".popc" : "";
}

/// An address in the pool, with the steps between core matrices, in units of 16 bytes.
std::string describe_in_pool(const std::string& name, int offset_bytes) {
  constexpr uint64_t kStepBits =
      uint64_t{kCoreAlongRowsBytes / 16} << 32U | uint64_t{kCoreAlongKBytes / 16} << 16U;
  return fmt::format(
      ".reg .b64 {0}; add.u32 tmp, pool, {1}; bfe.u32 tmp, tmp, 4, 14; cvt.u64.u32 {0}, tmp; "
      "or.b64 {0}, {0}, {2};\n",
      name, offset_bytes, kStepBits);
}

}  // namespace

std::string name_of(const Product& product) {
  return fmt::format("{}{}.{}.{}{}", product.kind == Product::Kind::sparse ? "sp." : "",
                     shape_of(product), product.sum, product.type,
                     product.type == "b1" ? "." + product.operation : "");
}

loops::Loop warp_loop(const Product& product, int chains) {
  const bool is_sparse = product.kind == Product::Kind::sparse;
  const Fragment a{"a", product.a_registers(), product.register_bits()};
  const Fragment b{"b", product.b_registers(), product.register_bits()};
  const auto d = [&](int i) {
    return Fragment{fmt::format("d{}", i % chains), product.d_registers(), product.register_bits()};
  };
  const Fragment metadata{"e", 1, 32};

  loops::Loop loop = begin_loop(product);
  loop.setup += a.declare() + a.load(kFirstA) + b.declare() + b.load(kFirstB) + metadata.declare() +
                metadata.load(kMetadata);
  // Some cards emulate fp8 as a product and then an addition, and would do the same product only
  // once. So each step shuffles a register of B, in an order that happens to change nothing.
  std::string renewal;
  if (product.type.starts_with('e')) {
    loop.setup += ".reg .b32 order; mul.lo.u32 order, setting, 0x3210;\n";
    renewal = "prmt.b32 b_0, b_0, b_0, order; ";
  }
  for (int i = 0; i < chains; ++i) {
    loop.setup += d(i).declare() + d(i).load(kFirstD);
    loop.finish += d(i).store(i * product.d_registers());
  }
  // The emulation of sparse fp8 takes so many registers that more steps or threads would spill.
  const bool is_tight = is_sparse && !renewal.empty();
  if (is_tight) loop.most_threads = 256;
  for (int i = 0; i < (is_tight ? kSteps / 2 : kSteps); ++i) {
    loop.steps.push_back(
        renewal +
        fmt::format("mma{0}.sync.aligned.{1}.row.col.{2}.{3}.{3}.{2}{4} {5}, {6}, {7}, {5}{8};",
                    is_sparse ? ".sp::ordered_metadata" : "", shape_of(product), product.sum,
                    product.type, bit_operation(product), d(i).list(), a.list(), b.list(),
                    is_sparse ? ", e_0, 0" : ""));
  }
  return loop;
}

loops::Loop group_loop(const Product& product, bool waits_for_each) {
  constexpr const char* kBegin = "wgmma.fence.sync.aligned;";
  constexpr const char* kWait = "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;";
  const bool a_is_shared = product.kind == Product::Kind::group_from_shared;
  const Fragment a{"a", product.a_registers(), 32};
  const Fragment d{"d", product.d_registers(), 32};

  loops::Loop loop = begin_loop(product);
  loop.newest_arch = loop.oldest_arch;
  loop.most_threads = d.count > 64 ? 256 : 512;
  loop.setup += fmt::format("rem.u32 tmp, tid, {}; mad.lo.u32 tmp, tmp, 8, pool;\n", kSlotThreads);
  for (int offset = 0; offset < kImageBytes; offset += kRegisterBytes)
    loop.setup += fmt::format("ld.global.b64 wide, [own + {}]; st.shared.b64 [tmp + {}], wide;\n",
                              kImage * kRegisterBytes + offset, offset);
  loop.setup += "fence.proxy.async.shared::cta;\n" + describe_in_pool("a_place", 0) +
                describe_in_pool("b_place", kImageOfBBytes) + d.declare() + d.load(kFirstD);
  if (!a_is_shared) loop.setup += a.declare() + a.load(kFirstA);
  loop.finish = d.store(0);

  // After the 1 that keeps D come the signs of A and B, and then whether each is transposed.
  const int bits = loops::bits_of(product.type);
  const std::string options =
      std::string(loops::is_floating(product.type) ? ", 1, 1" : "") + (bits != 16    ? ""
                                                                       : a_is_shared ? ", 0, 0"
                                                                                     : ", 0");
  const std::string step =
      fmt::format("wgmma.mma_async.sync.aligned.{0}.{1}.{2}.{2}{3} {4}, {5}, b_place, 1{6};",
                  shape_of(product), product.sum, product.type, bit_operation(product), d.list(),
                  a_is_shared ? "a_place" : a.list(), options);
  if (waits_for_each) {
    loop.steps.assign(kSteps / 4, kBegin + step + kWait);
  } else {
    loop.before_steps = kBegin;
    loop.steps.assign(kSteps, step);
    loop.after_steps = kWait;
  }
  return loop;
}

}  // namespace warpgauge::tensor
