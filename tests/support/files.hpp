#pragma once

#include <string>
#include <string_view>
#include <vector>

// Paths are UTF-8 on every platform. A failure throws.
namespace tickline::test {

std::string read_file(const std::string& path);
void write_file(const std::string& path, std::string_view bytes);
bool file_exists(const std::string& path);

// A new empty folder, removed with all that it holds.
class temporary_folder {
 public:
  temporary_folder();
  ~temporary_folder();
  temporary_folder(const temporary_folder&) = delete;
  temporary_folder& operator=(const temporary_folder&) = delete;

  const std::string& path() const { return path_; }
  std::string operator/(std::string_view name) const { return path_ + '/' + std::string(name); }
  // The names of what it holds, sorted.
  std::vector<std::string> names() const;

 private:
  std::string path_;
};

}  // namespace tickline::test
