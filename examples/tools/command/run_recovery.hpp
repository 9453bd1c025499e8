// When `tickline run` is killed, the newest events are only in the rings. They go on where its file ends.
#pragma once

#include <string>

#include "blocks/block_file.hpp"

namespace tickline::command {

/// Whether the folder is one that a run of this user's has made.
bool has_left_rings(const std::string& folder);

/// Gives the contents of a .tickline file that ends each ring's process.
void save_left_rings(const std::string& folder, const block_sink& sink);

/// Before the rings are removed: adds them to their run's file, if that is still there. Throws if it can't.
void complete_run_file(const std::string& path, const std::string& folder);

}  // namespace tickline::command
