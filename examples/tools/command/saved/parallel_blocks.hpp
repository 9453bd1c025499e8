// Reads a file on several threads, with a result that doesn't depend on how many.
#pragma once

#include <deque>
#include <functional>

namespace tickline::command {

/// The three stages of a block, which is known by its slot.
struct block_stages {
  std::function<bool(size_t)> fill;    // One block at a time, in the file's order. Returns false if none follows.
  std::function<void(size_t)> decode;  // Several blocks at once.
  std::function<bool(size_t)> apply;   // One block at a time, in the file's order. Returns false to give up.
};

void run_stages(unsigned threads, size_t slot_count, const block_stages& stages);

/// `reader` has fill(Block&) and apply(Block&), and a Block has decode().
template <class Block, class Reader>
void read_in_blocks(Reader& reader, unsigned threads) {
  constexpr unsigned useful_threads = 8;  // Beyond that, all wait for the one that applies.
  threads = threads < useful_threads ? threads : useful_threads;
  std::deque<Block> slots(2 * size_t{threads} - 1);
  run_stages(threads, slots.size(),
             {[&](size_t slot) { return reader.fill(slots[slot]); }, [&](size_t slot) { slots[slot].decode(); },
              [&](size_t slot) { return reader.apply(slots[slot]); }});
}

}  // namespace tickline::command
