// Where the processes under `tickline run` put their ring files. Its lock tells them that they are followed.
#pragma once

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <tickline/image/ring_file.hpp>

#include "run_recovery.hpp"

namespace tickline::command {

namespace fs = std::filesystem;

/// A descendant may change its user, so anybody may add files who knows the path. Only the environment tells that: the
/// folder has a random name, inside one that others can't list.
class ring_folder : immovable {
 public:
  ring_folder() {
    std::error_code missing;
    for (const fs::path& parent : {fs::path("/dev/shm"), fs::temp_directory_path(missing)})
      remove_abandoned(fs::absolute(parent, missing));
    outer_ = make_folder(choose_parent() / prefix);
    path = make_folder(outer_ / "rings-");
    // It gets its name once it is locked, or another run might take it for abandoned.
    lock_ = open((path / "new").c_str(), O_CREAT | O_WRONLY | O_CLOEXEC, 0644);  // NOLINT(*-vararg)
    fchmod(lock_, 0644);
    flock(lock_, LOCK_EX);
    fs::rename(path / "new", path / follower_file_name);
    chmod(path.c_str(), 01733);
    chmod(outer_.c_str(), 0711);
  }
  ~ring_folder() {
    std::error_code ignored;
    // A process that outlives the run could add a ring during the removal, but not under a path that has gone.
    fs::rename(path, outer_ / "ended", ignored);
    fs::remove_all(outer_, ignored);
    close(lock_);
  }

  /// A later run adds the rings to this file before it removes them.
  void name_run_file(const std::string& file) const {
    std::ofstream(path / follower_file_name) << fs::absolute(file).string();
  }

  /// A private file for a run whose output has another format.
  [[nodiscard]] std::string make_temporary_file() const {
    std::error_code missing;
    for (const fs::path& parent : {fs::temp_directory_path(missing), outer_.parent_path()}) {
      std::string name = parent / prefix += "XXXXXX.tickline";
      const int file = parent.empty() ? -1 : mkostemps(name.data(), sizeof ".tickline" - 1, O_CLOEXEC);
      if (file >= 0 && close(file) == 0) return name;
    }
    throw std::system_error(errno, std::generic_category(), "cannot make a temporary file");
  }

  fs::path path;

 private:
  static constexpr std::string_view prefix = "tickline-run-";

  static fs::path make_folder(const fs::path& start) {
    std::string name = start.string() + "XXXXXX";
    if (mkdtemp(name.data()) == nullptr)
      throw std::system_error(errno, std::generic_category(),
                              "cannot make a folder in " + start.parent_path().string());
    return name;
  }

  /// In memory a ring costs no writing, but a container may have little room there.
  static fs::path choose_parent() {
    std::error_code missing;
    const bool roomy = fs::space("/dev/shm", missing).available >= uint64_t{1} << 30U && !missing;
    return roomy && access("/dev/shm", W_OK) == 0 ? "/dev/shm" : fs::absolute(fs::temp_directory_path());
  }

  /// What a run that was killed has left, once its processes are gone too.
  static void remove_abandoned(const fs::path& parent) {
    std::error_code ignored;
    for (const fs::directory_entry& outer : fs::directory_iterator(parent, ignored)) {
      struct stat status {};
      if (outer.path().filename().string().rfind(prefix, 0) != 0 || lstat(outer.path().c_str(), &status) != 0 ||
          !S_ISDIR(status.st_mode) || status.st_uid != geteuid()) {
        continue;
      }
      try {
        const fs::directory_iterator inner(outer);
        if (inner != fs::directory_iterator() && empty_if_abandoned(inner->path())) fs::remove_all(outer);
      } catch (const std::exception&) {
        continue;  // Another run is removing it, or its events can't be saved just now.
      }
    }
  }

  static bool empty_if_abandoned(const fs::path& folder) {
    const auto in_use = [](const fs::directory_entry& file) {
      return is_locked(path_text().append(file.path().c_str()));
    };
    if (!has_left_rings(folder) || std::any_of(fs::directory_iterator(folder), fs::directory_iterator(), in_use))
      return false;
    const std::unique_ptr<FILE, int (*)(FILE*)> follower(std::fopen((folder / follower_file_name).c_str(), "re"),
                                                         &std::fclose);
    if (!follower || flock(fileno(follower.get()), LOCK_EX | LOCK_NB) != 0) return false;
    std::string file;
    std::getline(std::ifstream(folder / follower_file_name), file, '\0');
    complete_run_file(file, folder);
    fs::remove_all(folder);
    return true;
  }

  fs::path outer_;
  int lock_ = -1;
};

}  // namespace tickline::command
