#pragma once

/// The names in Result::metrics. Each ends in its unit.
namespace warpgauge::metric {
constexpr const char* kTime = "time_us";
constexpr const char* kTimeLow = "time_low_us";
constexpr const char* kTimeHigh = "time_high_us";
constexpr const char* kBandwidth = "bandwidth_gbs";
constexpr const char* kFlops = "gflops";
constexpr const char* kReadBytes = "read_bytes";
constexpr const char* kWrittenBytes = "written_bytes";
constexpr const char* kClock = "clock_mhz";
constexpr const char* kClockLow = "clock_low_mhz";
constexpr const char* kClockHigh = "clock_high_mhz";
constexpr const char* kTimedCalls = "timed_calls";
constexpr const char* kCandidates = "candidate_kernels";
constexpr const char* kOfCeiling = "percent_of_ceiling";
constexpr const char* kOfPeak = "percent_of_peak";
constexpr const char* kOfPeakBandwidth = "percent_of_peak_bandwidth";
constexpr const char* kOfPeakCompute = "percent_of_peak_compute";
constexpr const char* kCycles = "latency_cycles";
constexpr const char* kLatency = "latency_ns";
constexpr const char* kPerClock = "per_clock_per_sm";
constexpr const char* kBytesPerClock = "bytes_per_clock_per_sm";
constexpr const char* kOps = "gops";
constexpr const char* kSize = "size_bytes";
constexpr const char* kPower = "power_w";
constexpr const char* kEnergy = "energy_j";
constexpr const char* kOpsPerJoule = "operations_per_j";
constexpr const char* kTokens = "tokens_per_s";
constexpr const char* kRegisters = "registers_per_thread";
constexpr const char* kOccupancy = "theoretical_occupancy_percent";
constexpr const char* kAchievedOccupancy = "achieved_occupancy_percent";
constexpr const char* kDramRead = "dram_read_bytes";
constexpr const char* kDramWritten = "dram_written_bytes";
constexpr const char* kCompileCost = "compile_ms";
constexpr const char* kMeasureCost = "measure_ms";
}  // namespace warpgauge::metric
