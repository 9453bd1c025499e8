// The files that a folder of repeated runs stands for.
#pragma once

#include <algorithm>
#include <filesystem>
#include <stdexcept>

#include "document.hpp"
#include "words.hpp"

namespace tickline::command {

/// A path that is no folder stands for itself. Logs, notes and pages may lie beside the runs.
inline std::vector<std::string> runs_in(const std::string& path) {
  if (!std::filesystem::is_directory(path)) return {path};
  const std::vector<std::string> endings = {".json", ".pftrace", ".perfetto-trace", ".tickline",
                                            ".gz",   ".ring",    ".capture",        ".csv"};
  std::vector<std::string> runs;
  for (const auto& entry : std::filesystem::directory_iterator(path)) {
    const bool known = std::count(endings.begin(), endings.end(), extension_of(entry.path())) != 0;
    if (known && entry.path().filename().native()[0] != '.') runs.push_back(entry.path());
  }
  if (runs.empty()) throw std::runtime_error(path + " holds no file that ends in one of " + joined(endings));
  std::sort(runs.begin(), runs.end());
  return runs;
}

}  // namespace tickline::command
