#include "gpu/host/counters.hpp"

#include "support/helpers.hpp"

namespace warpgauge {
namespace {

using ::testing::HasSubstr;

TEST(Counters, ARefusalNamesItsCauseAndItsCure) {
  EXPECT_THAT(explain_cupti_result("CUPTI_ERROR_INSUFFICIENT_PRIVILEGES"),
              HasSubstr("NVreg_RestrictProfilingToAdminUsers=0"));
  EXPECT_THAT(explain_cupti_result("CUPTI_ERROR_HARDWARE_BUSY"), HasSubstr("another program"));
  EXPECT_THAT(explain_cupti_result("CUPTI_ERROR_MIG_DEVICE_NOT_SUPPORTED"), HasSubstr("MIG"));
  EXPECT_THAT(explain_cupti_result("CUPTI_ERROR_INVALID_PARAMETER"), HasSubstr("request"));
}

}  // namespace
}  // namespace warpgauge
