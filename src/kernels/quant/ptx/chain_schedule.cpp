#include "kernels/quant/ptx/chain_schedule.hpp"

#include <algorithm>

#include "core/error.hpp"

namespace warpgauge::quant::ptx {

ChainSchedule make_schedule(const Chain& chain, int blocks) {
  if (chain.outputs / kStripRows > INT32_MAX)
    throw unsupported_error("its results must be fewer than 2^36");
  ChainSchedule schedule{{.blocks = blocks, .batch = chain.batch},
                         chain.batch * (chain.widest() / kBlock) * kCodePackets};
  int32_t most_signals = 0;
  for (int32_t i = 0; i < std::ssize(chain.stages); ++i) {
    const bool is_last = i + 1 == std::ssize(chain.stages);
    const auto feeds = [&](const Product& product) {
      return !is_last && chain.stages[i + 1].x_at == product.y_at;
    };
    std::vector<Product> products = chain.stages[i].products;
    if (const auto feeder = std::ranges::find_if(products, feeds); feeder != products.end())
      std::rotate(feeder, feeder + 1, products.end());
    int32_t signals = 0;
    for (const Product& product : products) {
      const ChainRole role = is_last ? kEnds : feeds(product) ? kFeeds : kSignals;
      schedule.add_product(
          {.input = i % 2 * schedule.buffer_packets,
           .tag = static_cast<uint32_t>(i + 1),
           .role = role,
           .at = static_cast<int32_t>(product.y_at / kStripRows),
           .count = signals},
          {product.input, product.weights_at, product.rows, product.width, product.format});
      if (role == kSignals) signals += product.rows / kStripRows;
    }
    most_signals = std::max(most_signals, signals);
  }
  const int64_t buffers = chain.stages.size() > 1 ? 2 : 1;
  schedule.reserve(buffers * schedule.buffer_packets * kPacketBytes);
  schedule.reserve(int64_t{most_signals} * chain.batch * kWordBytes);
  return schedule;
}

}  // namespace warpgauge::quant::ptx
