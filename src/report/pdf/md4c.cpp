// md4c is loaded on first use, so that neither a build nor any other command needs it. Its HTML
// library is one function, whose signature and flags are fixed for version 0.

#include "report/pdf/md4c.hpp"

#include <dlfcn.h>

#include "core/environment.hpp"
#include "core/error.hpp"
#include "core/text.hpp"

namespace warpgauge::report {
namespace {

using Output = void (*)(const char* text, unsigned size, void* context);
using Convert = int (*)(const char* text, unsigned size, Output output, void* context,
                        unsigned parser_flags, unsigned renderer_flags);

/// MD_DIALECT_GITHUB: bare addresses, tables, strikethrough and task lists.
constexpr unsigned kGitHubDialect = 0x0f0c;

Convert load_converter() {
  const std::string chosen = environment("WARPGAUGE_MD4C");
  void* library =
      dlopen(chosen.empty() ? "libmd4c-html.so.0" : chosen.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (void* symbol = library == nullptr ? nullptr : dlsym(library, "md_html"))
    return reinterpret_cast<Convert>(symbol);
  if (!chosen.empty())
    throw usage_error("WARPGAUGE_MD4C: " + quote(chosen) + " is not md4c's HTML library");
  throw usage_error(
      "reading Markdown needs md4c, which was not found; `tools/setup pdf-markdown` installs it "
      "(Debian's libmd4c-html0), or WARPGAUGE_MD4C names libmd4c-html.so");
}

}  // namespace

std::string markdown_as_html(std::string_view markdown) {
  const Output append = [](const char* text, unsigned size, void* context) {
    static_cast<std::string*>(context)->append(text, size);
  };
  std::string html;
  if (load_converter()(markdown.data(), static_cast<unsigned>(markdown.size()), append, &html,
                       kGitHubDialect, 0) != 0) {
    throw Error(ErrorKind::failed, "md4c could not read the Markdown");
  }
  return html;
}

}  // namespace warpgauge::report
