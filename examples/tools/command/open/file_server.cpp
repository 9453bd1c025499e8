#include "file_server.hpp"

#include <fcntl.h>
#include <httplib.h>
#include <sys/random.h>
#include <sys/stat.h>

#include <array>
#include <system_error>

#include "messages.hpp"

namespace tickline::command {
namespace {

constexpr const char* loopback = "127.0.0.1";

std::string secret_path(const std::string& name) {
  std::array<uint8_t, 32> random{};
  if (getentropy(random.data(), random.size()) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot make a secret address");
  std::string path = "/";
  for (const uint8_t byte : random) path += "0123456789abcdef"[byte % 16];
  path += '/';
  for (const char letter : name)
    path += std::isalnum(static_cast<uint8_t>(letter)) != 0 || letter == '.' ? letter : '_';
  return path;
}

}  // namespace

file_server::file_server(const std::string& path, const std::string& shown_name, const std::string& origin,
                         int wanted_port)
    : descriptor_(open(path.c_str(), O_RDONLY | O_CLOEXEC)),
      server_(std::make_unique<httplib::Server>()),
      url_path_(secret_path(shown_name)),
      port_(wanted_port) {
  struct stat facts {};
  if (fstat(descriptor_, &facts) != 0) throw std::system_error(errno, std::generic_category(), "cannot read " + path);
  const auto send_part = [this](size_t offset, size_t length, httplib::DataSink& sink) {
    std::string block(std::min(length, size_t{1} << 20U), '\0');
    const ssize_t count = pread(descriptor_, block.data(), block.size(), static_cast<off_t>(offset));
    return count > 0 && sink.write(block.data(), static_cast<size_t>(count));
  };
  const auto size = static_cast<size_t>(facts.st_size);
  server_->set_pre_routing_handler([=](const httplib::Request& request, httplib::Response& response) {
    const bool is_preflight = request.method == "OPTIONS";
    if (request.path != url_path_ || (request.method != "GET" && !is_preflight)) {
      response.status = 404;
    } else if (request.get_header_value("Origin") != origin || !request.ranges.empty()) {
      response.status = 403;
    } else {
      response.status = is_preflight ? 204 : 200;
      response.headers = {{"Access-Control-Allow-Origin", origin},
                          {"Access-Control-Allow-Private-Network", "true"},
                          {"Cache-Control", "no-store"}};
      if (!is_preflight) response.set_content_provider(size, "application/octet-stream", send_part);
      if (!is_preflight) say("the UI is fetching the trace");
    }
    return httplib::Server::HandlerResponse::Handled;
  });
  // The default, SO_REUSEPORT, would share the port with another `tickline open`, and each would get some requests.
  server_->set_socket_options([](int socket) {
    const int yes = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
  });
  if (!server_->bind_to_port(loopback, port_)) port_ = server_->bind_to_any_port(loopback);
  if (port_ < 0) throw std::runtime_error(std::string("cannot listen on ") + loopback);
}

file_server::~file_server() { close(descriptor_); }

void file_server::serve() { server_->listen_after_bind(); }

}  // namespace tickline::command
