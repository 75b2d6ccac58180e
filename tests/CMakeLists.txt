find_package(GTest REQUIRED)

# One executable for each folder of tests. It links the layers named, and no others.
function(warpgauge_tests name)
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*_test.cpp ${name}/*_test.cu)
  add_executable(${name}_tests ${sources})
  set_target_properties(${name}_tests PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  target_include_directories(${name}_tests PRIVATE .)
  target_link_libraries(${name}_tests PRIVATE ${ARGN} GTest::gmock GTest::gtest_main)
endfunction()

warpgauge_tests(core warpgauge_core)
warpgauge_tests(models warpgauge_core warpgauge_models)
warpgauge_tests(report warpgauge_core warpgauge_report)

# The command, with benchmarks that misbehave on purpose.
add_executable(selftest gpu/selftest.cu)
set_target_properties(selftest PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_link_libraries(selftest PRIVATE warpgauge_cli warpgauge)
