// Saves what is whole of a ring file that is cut short or damaged, by mending the links in a private copy.
#pragma once

#include <string>
#include <tickline/image/ring_file.hpp>

namespace tickline::command {

/// `size` bytes are there, the image's header among them. Returns what was wrong; empty if nothing was.
std::string repair_ring_file(detail::ring_file_header& header, uint64_t size);

}  // namespace tickline::command
