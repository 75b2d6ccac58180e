// The health probes must notice faults that are planted.

#include "gpu/host/check.hpp"
#include "measure/probe_context.hpp"
#include "probes/health/pattern.hpp"
#include "probes/health/tensor_load.hpp"
#include "support/helpers.hpp"

namespace warpgauge::health {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

class OnGpu : public ::testing::Test {
 protected:
  void SetUp() override {
    int count = 0;
    if (cudaGetDeviceCount(&count) != cudaSuccess || count == 0) GTEST_SKIP() << "needs a GPU";
  }
};

TEST(Digests, TheFewThatDifferAreNamed) {
  const std::vector<SmReport> reports{{.digest = 1, .sm = 4}, {.digest = 9}, {.digest = 9}};
  EXPECT_THAT([&] { require_digest(reports, usual_digest(reports)); },
              ThrowsMessage<WrongResult>(HasSubstr("1 of 3 SMs (SM 4)")));
}

TEST_F(OnGpu, TheLastBitOfOneOperandOnOneSmIsNoticed) {
  const Stream stream;
  for (const bool is_portable : {false, true}) {
    const TensorLoad load(is_portable);
    const auto examine = [&](int spoiled_sm) {
      load.launch(stream.get(), 50, spoiled_sm);
      stream.synchronize();
      require_digest(load.reports(), usual_digest(load.reports()));
      load.check_sums();
    };
    EXPECT_NO_THROW(examine(-1));
    EXPECT_THAT([&] { examine(7); }, ThrowsMessage<WrongResult>(HasSubstr("(SM 7)")));
  }
}

TEST_F(OnGpu, AStuckByteAtTheEndOfTheMemoryIsFound) {
  constexpr int64_t kBytes = 6 << 20;
  const Stream stream;
  std::vector<DeviceBuffer> buffers;
  buffers.emplace_back(kBytes);
  buffers.emplace_back(kBytes);
  EXPECT_NO_THROW(test_patterns(buffers, stream.get(), [] {}));
  const auto stick = [&] {
    check(cudaMemsetAsync(buffers[1].data() + kBytes - 1, 0, 1, stream.get()), "planting a fault");
  };
  EXPECT_THAT([&] { test_patterns(buffers, stream.get(), stick); },
              ThrowsMessage<WrongResult>(HasSubstr("0x00ffffffffffffff, not 0xffffffffffffffff")));
}

}  // namespace
}  // namespace warpgauge::health
