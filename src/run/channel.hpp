#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "core/files.hpp"

namespace warpgauge {

/// A worker finds its end of the channel at this descriptor.
constexpr int kWorkerDescriptor = 3;

/// Lines of text over one end of a socket pair.
class Channel {
 public:
  Channel() = default;
  explicit Channel(FileDescriptor socket) : socket_(std::move(socket)) {}

  /// If the other end has gone, the line is lost, and receive() says so.
  void send(std::string_view line) const;

  /// Nothing if the time runs out, or if the other end has gone. Throws Interrupted.
  std::optional<std::string> receive(double timeout_s);

  [[nodiscard]] bool is_open() const { return static_cast<bool>(socket_); }

  /// Returns when one of them has something to read, or after a tenth of a second.
  static void wait_for_any(std::span<const Channel* const> channels, double timeout_s = 1);

 private:
  FileDescriptor socket_;
  std::string unread_;
};

}  // namespace warpgauge
