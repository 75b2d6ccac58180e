#include "run/gpu_claim.hpp"

#include <sys/socket.h>
#include <sys/un.h>

#include <cerrno>

namespace warpgauge {

GpuClaim::GpuClaim(const std::string& name)
    : socket_(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0)) {
  // A path that starts with a zero is no file.
  sockaddr_un address{.sun_family = AF_UNIX};
  ("warpgauge/" + name).copy(address.sun_path + 1, sizeof address.sun_path - 1);
  is_refused_ = bind(socket_.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) != 0 &&
                errno == EADDRINUSE;
}

}  // namespace warpgauge
