# lib/libwarpgauge.so, bin/warpgauge and python/warpgauge. They find one another by relative paths.

add_library(warpgauge SHARED)
target_link_libraries(warpgauge
  PUBLIC warpgauge_settings
  PRIVATE warpgauge_core warpgauge_models warpgauge_results warpgauge_verdict warpgauge_report
          warpgauge_gpu warpgauge_measure warpgauge_probes warpgauge_kernels warpgauge_run
          warpgauge_api
          CUDA::cudart_static Threads::Threads ${CMAKE_DL_LIBS})
# It keeps the folder of the toolkit that built it, as a last place to load libraries from. Linked
# for the build folder, its search path would be padded with empty entries: the current folder.
set_target_properties(warpgauge PROPERTIES
  INSTALL_RPATH_USE_LINK_PATH ON BUILD_WITH_INSTALL_RPATH ON)
# PyTorch brings a CUDA runtime of its own into the same process, so ours stays hidden.
target_link_options(warpgauge PRIVATE
  LINKER:-Bsymbolic-functions LINKER:--exclude-libs,ALL LINKER:--no-undefined)

file(GLOB_RECURSE python_files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
  python/*.py python/py.typed)
list(TRANSFORM python_files PREPEND ${PROJECT_SOURCE_DIR}/ OUTPUT_VARIABLE python_sources)
# The list changes when a file is removed, which makes the copy start afresh.
file(CONFIGURE OUTPUT python-files.txt CONTENT "${python_files}")
add_custom_command(OUTPUT python/copied
  COMMAND ${CMAKE_COMMAND} -E rm -rf python
  COMMAND ${CMAKE_COMMAND} -E copy_directory ${PROJECT_SOURCE_DIR}/python python
  COMMAND ${CMAKE_COMMAND} -E touch python/copied
  DEPENDS ${python_sources} ${PROJECT_BINARY_DIR}/python-files.txt
  COMMENT "Copying the Python package")
add_custom_target(warpgauge_python DEPENDS python/copied)

# `--plugin FILE.cu` compiles against these.
file(GLOB headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} include/warpgauge/*)
foreach(header ${headers})
  configure_file(${header} ${header} COPYONLY)
endforeach()

add_executable(warpgauge_command)
set_target_properties(warpgauge_command PROPERTIES
  OUTPUT_NAME warpgauge INSTALL_RPATH $ORIGIN/../lib BUILD_WITH_INSTALL_RPATH ON)
target_link_libraries(warpgauge_command PRIVATE warpgauge_cli warpgauge)
add_dependencies(warpgauge_command warpgauge_python)

# The command with its modules.
add_custom_target(warpgauge_complete)
add_dependencies(warpgauge_complete warpgauge_command)
