# What `cmake --install` and a wheel hold. The parts find one another by relative paths, so the
# folders have the same names on every distribution. src/run/launcher.cpp and
# python/warpgauge/_library.py know the places of the Python package.

include(CMakePackageConfigHelpers)
set(package_dir lib/cmake/warpgauge)
# These are in the build folder too, which makes that a prefix for find_package().
configure_file(cmake/warpgaugeConfig.cmake ${package_dir}/warpgaugeConfig.cmake COPYONLY)
write_basic_package_version_file(${package_dir}/warpgaugeConfigVersion.cmake
  COMPATIBILITY SameMinorVersion)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME product)
install(TARGETS warpgauge_command warpgauge RUNTIME DESTINATION bin LIBRARY DESTINATION lib)
install(DIRECTORY include/warpgauge DESTINATION include)
install(DIRECTORY ${PROJECT_BINARY_DIR}/${package_dir}/ DESTINATION ${package_dir})

set(python_filter FILES_MATCHING PATTERN *.py PATTERN py.typed PATTERN __pycache__ EXCLUDE)
install(DIRECTORY python/warpgauge/ DESTINATION . COMPONENT wheel EXCLUDE_FROM_ALL ${python_filter})

# A wheel has none of the rest.
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME share)
install(DIRECTORY python/warpgauge DESTINATION share/warpgauge/python ${python_filter})
install(FILES data/completion/warpgauge.bash
  DESTINATION share/bash-completion/completions RENAME warpgauge)
install(FILES data/completion/warpgauge.zsh DESTINATION share/zsh/site-functions RENAME _warpgauge)
install(FILES data/completion/warpgauge.fish DESTINATION share/fish/vendor_completions.d)
install(FILES LICENSE DESTINATION share/doc/warpgauge)
