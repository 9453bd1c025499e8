#include "activity_blocks.hpp"

#include <algorithm>

namespace tickline::command {
namespace {

constexpr uint64_t block_version = 1;
constexpr size_t full_block_bytes = size_t{128} << 10U;  // One more stack can't take it past the limit.
constexpr uint64_t time_limit_ns = uint64_t{1} << 59U;
constexpr size_t short_name_limit = 255;

// A stretch begins with its state, and with this bit if it doesn't follow on from the last.
constexpr uint64_t follows_gap = 8;

void put_number(std::string& bytes, uint64_t value) {
  for (; value >= 0x80; value >>= 7U) bytes += static_cast<char>(value | 0x80U);
  bytes += static_cast<char>(value);
}

void put_text(std::string& bytes, std::string_view value) {
  put_number(bytes, value.size());
  bytes += value;
}

/// After a failure it is at its end, and gives zeros.
class block_reader {
 public:
  explicit block_reader(std::string_view bytes) noexcept : rest_(bytes) {}

  uint64_t number(uint64_t at_most = time_limit_ns) noexcept {
    uint64_t value = 0;
    for (size_t index = 0; index < rest_.size() && index < 9; ++index) {
      const auto byte = static_cast<uint8_t>(rest_[index]);
      value |= uint64_t{byte & 0x7FU} << (7 * index);
      if (byte >= 0x80) continue;
      rest_.remove_prefix(index + 1);
      return value <= at_most ? value : fail();
    }
    return fail();
  }

  uint32_t small_number(size_t at_most = INT32_MAX) noexcept { return static_cast<uint32_t>(number(at_most)); }

  std::string_view text(size_t size_limit = block_writer::size_limit) noexcept {
    const size_t size = number(size_limit);
    if (size > rest_.size()) fail();
    const std::string_view value = rest_.substr(0, size);
    rest_.remove_prefix(value.size());
    return value;
  }

  [[nodiscard]] bool has_more() const noexcept { return !rest_.empty(); }
  [[nodiscard]] bool is_intact() const noexcept { return is_intact_; }

 private:
  uint64_t fail() noexcept {
    is_intact_ = false;
    rest_ = {};
    return 0;
  }

  std::string_view rest_;
  bool is_intact_ = true;
};

bool has_processor(thread_state state) { return state == thread_state::running || state >= thread_state::mixed; }

/// The ids in `stacks` of the block's frames, of which 0 is the root. Empty if they are corrupt.
std::vector<uint32_t> unpack_frames(block_reader& block, stack_table& stacks) {
  std::vector<uint32_t> function_ids;
  block_reader functions(block.text());
  while (functions.has_more()) {
    const std::string_view name = functions.text(stack_table::name_limit);
    function_ids.push_back(stacks.add_function(name, functions.text(short_name_limit)));
  }
  std::vector<uint32_t> frame_ids{stack_table::root};
  block_reader frames(block.text());
  while (frames.has_more() && !function_ids.empty()) {
    const uint32_t caller = frame_ids[frames.number(frame_ids.size() - 1)];
    frame_ids.push_back(stacks.add_frame(caller, function_ids[frames.number(function_ids.size() - 1)]));
  }
  block_reader renamings(block.text());
  while (renamings.has_more()) {
    const std::string_view name = renamings.text(stack_table::name_limit);
    const std::string_view module = renamings.text(short_name_limit);
    stacks.rename_function(name, module, renamings.text(stack_table::name_limit));
  }
  return functions.is_intact() && frames.is_intact() && renamings.is_intact() ? frame_ids : std::vector<uint32_t>();
}

}  // namespace

uint32_t stack_table::add_function(std::string_view name, std::string_view module) {
  constexpr size_t byte_limit = size_t{24} << 20U;
  function added{std::string(name.substr(0, name_limit)), std::string(module.substr(0, short_name_limit))};
  const std::string key = added.name + '\0' + added.module;
  if (const auto known = function_ids_.find(key); known != function_ids_.end()) return known->second;
  if (name_bytes_ > byte_limit) return 0;
  name_bytes_ += 2 * key.size() + 128;
  functions.push_back(std::move(added));
  return function_ids_[key] = static_cast<uint32_t>(functions.size() - 1);
}

void stack_table::rename_function(std::string_view name, std::string_view module, std::string_view new_name) {
  const auto known = function_ids_.extract(std::string(name).append(1, '\0').append(module));
  if (!known) return;
  functions[known.mapped()].name = new_name;
  name_bytes_ += new_name.size();
}

uint32_t stack_table::add_frame(uint32_t caller, uint32_t function_id) {
  constexpr size_t frame_limit = 500'000;
  const uint64_t key = uint64_t{caller} << 32U | function_id;
  if (const auto known = frame_ids_.find(key); known != frame_ids_.end()) return known->second;
  if (caller != root && (frames.size() >= frame_limit || frames[caller].depth >= depth_limit))
    return add_frame(root, function_id);
  frames.push_back({caller, function_id, frames[caller].depth + 1});
  return frame_ids_[key] = static_cast<uint32_t>(frames.size() - 1);
}

void packed_items::add(const stretch& item) {
  put_number(bytes, static_cast<uint64_t>(item.state) | (item.begin_ns != last_ns ? follows_gap : 0));
  if (item.begin_ns != last_ns) put_number(bytes, item.begin_ns - last_ns);
  put_number(bytes, item.end_ns - item.begin_ns);
  if (has_processor(item.state)) put_number(bytes, item.processor);
  if (item.state == thread_state::mixed) {
    put_number(bytes, item.running_ns);
    put_number(bytes, item.runnable_ns);
  }
  last_ns = item.end_ns;
}

void packed_items::add(const sample& item) {
  put_number(bytes, item.ns - last_ns);
  put_number(bytes, item.frame);
  put_number(bytes, item.processor);
  last_ns = item.ns;
}

bool unpack_items(std::string_view bytes, std::vector<stretch>& items) {
  block_reader reader(bytes);
  for (uint64_t last_ns = 0; reader.has_more(); last_ns = items.back().end_ns) {
    const uint64_t head = reader.number(2 * follows_gap - 1);
    stretch& item = items.emplace_back();
    item.state = static_cast<thread_state>(head % follows_gap);
    if (item.state > thread_state::waking) return false;
    item.begin_ns = last_ns + (head >= follows_gap ? reader.number(time_limit_ns - last_ns) : 0);
    item.end_ns = item.begin_ns + reader.number(time_limit_ns - item.begin_ns);
    if (has_processor(item.state)) item.processor = reader.small_number(no_processor);
    if (item.state != thread_state::mixed) continue;
    item.running_ns = reader.number(item.end_ns - item.begin_ns);
    item.runnable_ns = reader.number(item.end_ns - item.begin_ns - item.running_ns);
  }
  return reader.is_intact();
}

bool unpack_items(std::string_view bytes, std::vector<sample>& items) {
  block_reader reader(bytes);
  for (uint64_t last_ns = 0; reader.has_more(); last_ns = items.back().ns) {
    items.push_back(
        {last_ns + reader.number(time_limit_ns - last_ns), reader.small_number(), reader.small_number(no_processor)});
  }
  return reader.is_intact();
}

void block_writer::flush_if_full() {
  if (thread_bytes_ + function_bytes_.size() + frame_bytes_.size() + renaming_bytes_.size() >= full_block_bytes)
    flush();
}

block_writer::thread_part& block_writer::part_of(const thread_identity& thread) {
  flush_if_full();
  const auto [place, is_new] = threads_.try_emplace(thread.key());
  if (is_new) {
    place->second.identity = thread;
    thread_bytes_ += 64 + thread.program.size() + thread.name.size();
  }
  return place->second;
}

void block_writer::add(const thread_identity& thread, const stretch& item) {
  packed_items& items = part_of(thread).stretches;
  if (item.begin_ns < items.last_ns || item.end_ns <= item.begin_ns) return;
  thread_bytes_ -= items.bytes.size();
  items.add(item);
  ++item_count_;
  thread_bytes_ += items.bytes.size();
}

void block_writer::add(const thread_identity& thread, sample item) {
  packed_items& items = part_of(thread).samples;
  item.ns = std::max(item.ns, items.last_ns);
  item.frame = own_frame(item.frame);
  thread_bytes_ -= items.bytes.size();
  items.add(item);
  ++item_count_;
  thread_bytes_ += items.bytes.size();
}

void block_writer::rename(const thread_identity& thread) { part_of(thread).identity = thread; }

void block_writer::rename(const stack_table::function& function, std::string_view new_name) {
  flush_if_full();
  put_text(renaming_bytes_, function.name);
  put_text(renaming_bytes_, function.module);
  put_text(renaming_bytes_, new_name.substr(0, stack_table::name_limit));
}

uint32_t block_writer::own_frame(uint32_t frame) {
  if (frame == stack_table::root) return 0;
  if (const auto known = own_frames_.find(frame); known != own_frames_.end()) return known->second;
  const stack_table::frame& added = stacks_.frames[frame];
  const uint32_t caller = own_frame(added.caller);
  const auto [function, is_new] = own_functions_.emplace(added.function, static_cast<uint32_t>(own_functions_.size()));
  if (is_new) {
    put_text(function_bytes_, stacks_.functions[added.function].name);
    put_text(function_bytes_, stacks_.functions[added.function].module);
  }
  put_number(frame_bytes_, caller);
  put_number(frame_bytes_, function->second);
  return own_frames_.emplace(frame, static_cast<uint32_t>(own_frames_.size() + 1)).first->second;
}

void block_writer::flush() {
  if (threads_.empty() && renaming_bytes_.empty() && lost_records_ == 0) return;
  std::string block;
  for (const uint64_t value : {block_version, static_cast<uint64_t>(method_.states), method_.sample_period_ns,
                               static_cast<uint64_t>(method_.has_stacks), method_.boot_ahead_ns, lost_records_})
    put_number(block, value);
  put_text(block, function_bytes_);
  put_text(block, frame_bytes_);
  put_text(block, renaming_bytes_);
  for (const auto& [key, part] : threads_) {
    const thread_identity& thread = part.identity;
    for (const uint32_t id : {thread.process_id, thread.thread_id, thread.own_process_id, thread.own_thread_id})
      put_number(block, id);
    put_text(block, std::string_view(thread.program).substr(0, short_name_limit));
    put_text(block, std::string_view(thread.name).substr(0, short_name_limit));
    put_text(block, part.stretches.bytes);
    put_text(block, part.samples.bytes);
  }
  threads_.clear();
  own_functions_.clear();
  own_frames_.clear();
  function_bytes_.clear();
  frame_bytes_.clear();
  renaming_bytes_.clear();
  thread_bytes_ = lost_records_ = 0;
  take_block_(block);
}

std::optional<unpacked_block> unpack_block(std::string_view bytes, stack_table& stacks) {
  constexpr uint64_t period_limit_ns = 1'000'000'000;
  block_reader reader(bytes);
  if (bytes.size() > block_writer::size_limit || reader.number() != block_version) return {};
  unpacked_block block;
  block.method.states =
      static_cast<activity_method::source>(reader.number(static_cast<uint64_t>(activity_method::source::schedstat)));
  block.method.sample_period_ns = reader.number(period_limit_ns);
  block.method.has_stacks = reader.number(1) != 0;
  block.method.boot_ahead_ns = reader.number();
  block.lost_records = reader.number();
  const std::vector<uint32_t> frame_ids = unpack_frames(reader, stacks);
  if (frame_ids.empty()) return {};
  while (reader.has_more()) {
    unpacked_block::thread_part& part = block.threads.emplace_back();
    part.identity = {reader.small_number(),
                     reader.small_number(),
                     reader.small_number(),
                     reader.small_number(),
                     std::string(reader.text(short_name_limit)),
                     std::string(reader.text(short_name_limit))};
    if (!unpack_items(reader.text(), part.stretches) || !unpack_items(reader.text(), part.samples)) return {};
    for (sample& item : part.samples) {
      if (item.frame == 0 || item.frame >= frame_ids.size()) return {};
      item.frame = frame_ids[item.frame];
    }
  }
  if (!reader.is_intact()) return {};
  return block;
}

}  // namespace tickline::command
