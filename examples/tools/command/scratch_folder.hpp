// A private folder in TMPDIR, which goes with all that is in it.
#pragma once

#include <cstdlib>
#include <filesystem>
#include <system_error>
#include <tickline/core/config.hpp>

namespace tickline::command {

class scratch_folder : detail::immovable {
 public:
  scratch_folder() : path_(std::filesystem::temp_directory_path() / "tickline-XXXXXX") {
    if (mkdtemp(path_.data()) == nullptr)
      throw std::system_error(errno, std::generic_category(), "cannot make " + path_);
  }
  ~scratch_folder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  std::string operator/(const std::string& name) const { return path_ + '/' + name; }

 private:
  std::string path_;
};

}  // namespace tickline::command
