# Writes OUTPUT, which defines version() and commit(), and leaves it alone if nothing changed.

# `git archive` writes the commit here. Git itself is asked only in a checkout: sources that were
# unpacked inside another repository would get that one's commit.
set(archived "$Format:%H$")
if(archived MATCHES "^[0-9a-f]+$")
  string(SUBSTRING ${archived} 0 12 COMMIT)
endif()
if(EXISTS ${SOURCE_DIR}/.git)
  execute_process(
    COMMAND git describe --always --dirty --abbrev=12 --exclude=*
    WORKING_DIRECTORY ${SOURCE_DIR}
    OUTPUT_VARIABLE COMMIT OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
endif()
if(NOT COMMIT)
  set(COMMIT unknown)
endif()
file(CONFIGURE OUTPUT ${OUTPUT} CONTENT [[
#include "core/version.hpp"

const char* warpgauge::version() { return "@VERSION@"; }
const char* warpgauge::commit() { return "@COMMIT@"; }
]] @ONLY)
