// Where the processes under `tickline run` put their ring files. Its lock tells them that they are followed.
#pragma once

#include <algorithm>
#include <filesystem>
#include <tickline/image/ring_file.hpp>

#include "consumer.hpp"

namespace tickline::command {

namespace fs = std::filesystem;

class ring_folder : immovable {
 public:
  ring_folder() {
    const fs::path parent = choose_parent();
    remove_abandoned(parent);
    std::string name = parent / (std::string(prefix) + "XXXXXX");
    if (mkdtemp(name.data()) == nullptr)
      throw std::system_error(errno, std::generic_category(), "cannot make a folder in " + parent.string());
    path = name;
    // It gets its name once it is locked, or another run might take it for abandoned.
    lock_ = open((path / "new").c_str(), O_CREAT | O_WRONLY | O_CLOEXEC, 0600);  // NOLINT(*-vararg)
    flock(lock_, LOCK_EX);
    fs::rename(path / "new", path / follower_file_name);
  }
  ~ring_folder() {
    std::error_code ignored;
    fs::remove_all(path, ignored);
    close(lock_);
  }

  fs::path path;

 private:
  static constexpr std::string_view prefix = "tickline-run-";

  /// In memory a ring costs no writing, but a container may have little room there.
  static fs::path choose_parent() {
    std::error_code missing;
    const bool roomy = fs::space("/dev/shm", missing).available >= uint64_t{1} << 30U && !missing;
    return roomy && access("/dev/shm", W_OK) == 0 ? "/dev/shm" : fs::absolute(fs::temp_directory_path());
  }

  /// What a run that was killed has left, once its processes are gone too.
  static void remove_abandoned(const fs::path& parent) {
    std::error_code ignored;
    for (const fs::directory_entry& folder : fs::directory_iterator(parent, ignored)) {
      if (folder.path().filename().string().rfind(prefix, 0) != 0 || folder.is_symlink(ignored) ||
          !fs::exists(folder.path() / follower_file_name, ignored)) {
        continue;
      }
      const auto in_use = [](const fs::directory_entry& file) {
        return is_locked(path_text().append(file.path().c_str()));
      };
      if (std::none_of(fs::directory_iterator(folder, ignored), fs::directory_iterator(), in_use))
        fs::remove_all(folder, ignored);
    }
  }

  int lock_ = -1;
};

}  // namespace tickline::command
