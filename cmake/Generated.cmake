# Sources that the build writes: the files of data/, the descriptors of the peers, and the version.

function(warpgauge_add_generated_sources target)
  set(data_dir ${PROJECT_SOURCE_DIR}/data)
  set(peers_dir ${PROJECT_SOURCE_DIR}/python/warpgauge/_peers/libraries)
  set(out_dir ${PROJECT_BINARY_DIR}/generated)
  file(GLOB_RECURSE data_files CONFIGURE_DEPENDS ${data_dir}/* ${peers_dir}/*.py)
  add_custom_command(
    OUTPUT ${out_dir}/data_files.cpp
    COMMAND ${CMAKE_COMMAND} -DDATA_DIR=${data_dir} -DPEERS_DIR=${peers_dir}
            -DOUTPUT=${out_dir}/data_files.cpp
            -P ${PROJECT_SOURCE_DIR}/cmake/WriteDataFiles.cmake
    DEPENDS ${data_files} ${PROJECT_SOURCE_DIR}/cmake/WriteDataFiles.cmake
    COMMENT "Embedding data/")
  add_custom_target(
    warpgauge_version
    COMMAND ${CMAKE_COMMAND} -DSOURCE_DIR=${PROJECT_SOURCE_DIR} -DVERSION=${PROJECT_VERSION}
            -DOUTPUT=${out_dir}/version.cpp -P ${PROJECT_SOURCE_DIR}/cmake/WriteVersion.cmake
    BYPRODUCTS ${out_dir}/version.cpp
    COMMENT "Reading the commit")
  target_sources(${target} PRIVATE ${out_dir}/data_files.cpp ${out_dir}/version.cpp)
  add_dependencies(${target} warpgauge_version)
endfunction()
