#pragma once

#include <stdexcept>
#include <string>

namespace warpgauge {

/// Decides the exit code of the command, the code of the C API and the status of a row.
enum class ErrorKind {
  usage,          ///< A bad option, file or argument.
  no_gpu,         ///< No driver, or no device that can be used.
  unsupported,    ///< Valid, but this implementation or card cannot take it.
  out_of_memory,  ///< Too big for the card.
  failed,         ///< Anything else: a CUDA error, a full disk.
};

/// The one exception of the project. Its message is one line that names the cause.
class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}

  [[nodiscard]] ErrorKind kind() const { return kind_; }

 private:
  ErrorKind kind_;
};

inline Error usage_error(const std::string& message) { return {ErrorKind::usage, message}; }

inline Error unsupported_error(const std::string& message) {
  return {ErrorKind::unsupported, message};
}

/// Runs `action`, and puts `where` (an option, or a file and line) before any error's message.
template <class Action>
auto with_context(const std::string& where, const Action& action) {
  try {
    return action();
  } catch (const Error& error) {
    throw Error(error.kind(), where + ": " + error.what());
  }
}

}  // namespace warpgauge
