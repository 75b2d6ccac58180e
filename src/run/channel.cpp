#include "run/channel.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cmath>
#include <vector>

#include "core/stopwatch.hpp"
#include "run/interrupt.hpp"

namespace warpgauge {

void Channel::send(std::string_view line) const {
  const std::string whole = std::string(line) + "\n";
  for (std::string_view rest = whole; !rest.empty();) {
    const ssize_t sent = ::send(socket_.get(), rest.data(), rest.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) return;
    rest.remove_prefix(std::max<ssize_t>(sent, 0));
  }
}

std::optional<std::string> Channel::receive(double timeout_s) {
  const Stopwatch stopwatch;
  while (unread_.find('\n') == std::string::npos) {
    if (!is_open()) return std::nullopt;
    std::array<char, 16'384> bytes{};
    const ssize_t count = recv(socket_.get(), bytes.data(), bytes.size(), MSG_DONTWAIT);
    if (count > 0) {
      unread_.append(bytes.data(), count);
    } else if (count == 0 || (errno != EAGAIN && errno != EINTR)) {
      socket_ = {};
    } else if (const double left_s = timeout_s - stopwatch.elapsed_ms() / 1e3; left_s > 0) {
      wait_for_any(std::array{static_cast<const Channel*>(this)}, left_s);
    } else {
      return std::nullopt;
    }
  }
  const size_t end = unread_.find('\n');
  std::string line = unread_.substr(0, end);
  unread_.erase(0, end + 1);
  return line;
}

void Channel::wait_for_any(std::span<const Channel* const> channels, double timeout_s) {
  // A signal that comes just before poll() does not end it, so the wait is kept short.
  constexpr double kLongestWaitS = 0.1;
  std::vector<pollfd> waits;
  for (const Channel* channel : channels) waits.push_back({channel->socket_.get(), POLLIN, 0});
  poll(waits.data(), waits.size(),
       static_cast<int>(std::ceil(std::min(timeout_s, kLongestWaitS) * 1e3)));
  throw_if_interrupted();
}

}  // namespace warpgauge
