# Writes OUTPUT, which defines version() and commit(), and leaves it alone if nothing changed.

execute_process(
  COMMAND git describe --always --dirty --abbrev=12 --exclude=*
  WORKING_DIRECTORY ${SOURCE_DIR}
  OUTPUT_VARIABLE COMMIT OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
if(NOT COMMIT)
  set(COMMIT unknown)
endif()
file(CONFIGURE OUTPUT ${OUTPUT} CONTENT [[
#include "core/version.hpp"

const char* warpgauge::version() { return "@VERSION@"; }
const char* warpgauge::commit() { return "@COMMIT@"; }
]] @ONLY)
