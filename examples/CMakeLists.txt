cmake_minimum_required(VERSION 3.25)
project(bench_example LANGUAGES CXX CUDA)

find_package(warpgauge REQUIRED)
add_executable(bench bench.cu)
target_link_libraries(bench PRIVATE warpgauge::warpgauge)
