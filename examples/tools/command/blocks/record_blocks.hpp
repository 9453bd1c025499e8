// Turns a block of records back into the chunks that a record_encoder was given.
#pragma once

#include "block_file.hpp"

namespace tickline::command {

struct decoded_chunk : listed_chunk {
  uint64_t end_event;
};

/// The records go to `target`, which has room for `slot_count`. Returns false, and adds no chunk, if they are corrupt.
bool decode_records(std::string_view body, slot* target, uint32_t slot_count, std::vector<decoded_chunk>& chunks);

}  // namespace tickline::command
