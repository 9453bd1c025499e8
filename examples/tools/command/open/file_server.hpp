// Serves one file on loopback, under a path that can't be guessed, to the pages of one origin.
#pragma once

#include <memory>
#include <string>

namespace httplib {
class Server;  // NOLINT(readability-identifier-naming)
}

namespace tickline::command {

class file_server {
 public:
  /// It opens the file at once, so that may then be removed. If the port is taken, it takes another.
  file_server(const std::string& path, const std::string& shown_name, const std::string& origin, int wanted_port);
  ~file_server();
  file_server(const file_server&) = delete;
  file_server& operator=(const file_server&) = delete;

  [[nodiscard]] int port() const { return port_; }
  /// Such as "/0123abcd.../trace.json".
  [[nodiscard]] const std::string& url_path() const { return url_path_; }
  /// Returns only if it fails.
  void serve();

 private:
  int descriptor_;
  std::unique_ptr<httplib::Server> server_;
  std::string url_path_;
  int port_;
};

}  // namespace tickline::command
