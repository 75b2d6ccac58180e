# Defines warpgauge::warpgauge: the library with its C API. It needs no other package.

if(NOT TARGET warpgauge::warpgauge)
  # The real path, since /lib is often a link to /usr/lib.
  get_filename_component(_warpgauge_prefix "${CMAKE_CURRENT_LIST_DIR}" REALPATH)
  get_filename_component(_warpgauge_prefix "${_warpgauge_prefix}/../../.." ABSOLUTE)
  add_library(warpgauge::warpgauge SHARED IMPORTED)
  set_target_properties(warpgauge::warpgauge PROPERTIES
    IMPORTED_LOCATION "${_warpgauge_prefix}/lib/libwarpgauge.so"
    IMPORTED_SONAME libwarpgauge.so
    INTERFACE_INCLUDE_DIRECTORIES "${_warpgauge_prefix}/include")
  unset(_warpgauge_prefix)
endif()
