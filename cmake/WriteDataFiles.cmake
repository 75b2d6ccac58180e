# Writes OUTPUT, which defines data_files() from the text files under DATA_DIR.

file(GLOB_RECURSE names RELATIVE ${DATA_DIR} ${DATA_DIR}/*)
list(SORT names)
set(source "#include \"core/data_files.hpp\"\n\n")
string(APPEND source "std::span<const warpgauge::DataFile> warpgauge::data_files() {\n")
string(APPEND source "  static const DataFile files[] = {\n")
foreach(name IN LISTS names)
  file(READ ${DATA_DIR}/${name} text)
  string(APPEND source "    {\"${name}\", R\"warpgauge(${text})warpgauge\"},\n")
endforeach()
string(APPEND source "  };\n  return files;\n}\n")
file(WRITE ${OUTPUT} "${source}")
