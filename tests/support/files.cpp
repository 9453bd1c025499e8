#include <support/files.hpp>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <random>
#include <sstream>

namespace tickline::test {

namespace fs = std::filesystem;

std::string read_file(const std::string& path) {
  std::ifstream file(fs::u8path(path), std::ios::binary);
  if (!file) throw std::runtime_error("can't read " + path);
  std::ostringstream bytes;
  bytes << file.rdbuf();
  return bytes.str();
}

void write_file(const std::string& path, std::string_view bytes) {
  std::ofstream file(fs::u8path(path), std::ios::binary);
  if (!(file << bytes << std::flush)) throw std::runtime_error("can't write " + path);
}

bool file_exists(const std::string& path) { return fs::exists(fs::u8path(path)); }

temporary_folder::temporary_folder() {
  std::random_device random;
  do {
    path_ = (fs::temp_directory_path() / ("tickline-test-" + std::to_string(random()))).generic_u8string();
  } while (!fs::create_directory(fs::u8path(path_)));
}

temporary_folder::~temporary_folder() {
  std::error_code ignored;
  fs::remove_all(fs::u8path(path_), ignored);
}

std::vector<std::string> temporary_folder::names() const {
  std::vector<std::string> result;
  for (const auto& entry : fs::directory_iterator(fs::u8path(path_))) {
    result.push_back(entry.path().filename().u8string());
  }
  std::sort(result.begin(), result.end());
  return result;
}

}  // namespace tickline::test
