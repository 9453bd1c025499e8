#include "activity.hpp"

#include "saved/spool.hpp"

namespace tickline::command {
namespace {

uint64_t begin_of(const stretch& item) { return item.begin_ns; }
uint64_t begin_of(const sample& item) { return item.ns; }

bool are_alike(const activity_method& left, const activity_method& right) {
  return left.states == right.states && left.sample_period_ns == right.sample_period_ns &&
         left.has_stacks == right.has_stacks;
}

}  // namespace

activity::activity() = default;
activity::~activity() = default;

template <class Item>
void activity::add_items(activity_thread& thread, std::vector<activity_piece>& pieces, const std::vector<Item>& items) {
  constexpr size_t piece_bytes = 2048;
  uint64_t end_ns = pieces.empty() ? 0 : pieces.back().end_ns;
  packed_items packed;
  const auto end_piece = [&] {
    if (!packed.bytes.empty())
      pieces.push_back({end_ns, file_bytes_ + held_.size(), static_cast<uint32_t>(packed.bytes.size())});
    held_ += packed.bytes;
    packed = {};
  };
  for (const Item& item : items) {
    if (begin_of(item) < end_ns || end_of(item) == begin_of(item)) continue;
    packed.add(item);
    end_ns = end_of(item);
    thread.begin_ns = std::min(thread.begin_ns, begin_of(item));
    if (packed.bytes.size() >= piece_bytes) end_piece();
  }
  end_piece();
  thread.end_ns = std::max(thread.end_ns, end_ns);
}

bool activity::add_block(std::string_view block) {
  constexpr size_t held_limit = size_t{4} << 20U;
  std::optional<unpacked_block> unpacked = unpack_block(block, stacks_);
  if (!unpacked) return false;
  // A file that was merged from several runs has the blocks of them all.
  const activity_method& own = unpacked->method;
  method_ = {std::max(method_.states, own.states), std::max(method_.sample_period_ns, own.sample_period_ns),
             method_.has_stacks || own.has_stacks, own.boot_ahead_ns};
  lost_records_ += unpacked->lost_records;
  for (unpacked_block::thread_part& part : unpacked->threads) {
    activity_thread*& thread = by_key_[part.identity.key()];
    if (thread != nullptr && !are_alike(thread->method, own)) thread = nullptr;  // Another run had the same ids.
    const bool has_new_id = thread == nullptr || thread->identity.own_thread_id != part.identity.own_thread_id;
    if (thread == nullptr) thread = &threads_.emplace_back();
    if (has_new_id) by_own_id_.emplace(part.identity.own_thread_id, thread);
    thread->method = own;
    thread->identity = std::move(part.identity);
    add_items(*thread, thread->stretches, part.stretches);
    add_items(*thread, thread->samples, part.samples);
    begin_ns_ = std::min(begin_ns_, thread->begin_ns);
    end_ns_ = std::max(end_ns_, thread->end_ns);
  }
  if (held_.size() >= held_limit) {
    if (!file_) file_ = std::make_unique<temporary_file>();
    file_->write(file_bytes_, held_);
    file_bytes_ += held_.size();
    held_.clear();
  }
  return true;
}

std::string activity::read(const activity_piece& piece) const {
  if (piece.offset >= file_bytes_) return held_.substr(piece.offset - file_bytes_, piece.size);
  std::string bytes(piece.size, '\0');
  file_->read(piece.offset, bytes.data(), bytes.size());
  return bytes;
}

void activity::each_block(uint64_t from_ns, uint64_t to_ns, const block_callback& take_block) const {
  block_writer writer(threads_.empty() ? method_ : threads_[0].method, stacks_, take_block);
  writer.add_lost_records(lost_records_);
  for (const activity_thread& thread : threads_) {
    if (!are_alike(writer.method(), thread.method)) writer.change_method(thread.method);
    state_cursor(*this, thread).each_between(from_ns, to_ns, [&](const stretch& whole, uint64_t begin, uint64_t end) {
      const state_times times = whole.times_in(end - begin);
      writer.add(thread.identity,
                 stretch{begin, end, whole.state, whole.processor, times.running_ns, times.runnable_ns});
    });
    sample_cursor(*this, thread).each_between(from_ns, to_ns, [&](const sample& next) {
      writer.add(thread.identity, next);
    });
  }
  writer.flush();
}

std::shared_ptr<activity> activity::between(uint64_t from_ns, uint64_t to_ns) const {
  auto part = std::make_shared<activity>();
  each_block(from_ns, to_ns, [&](std::string_view block) { part->add_block(block); });
  return part;
}

const activity_thread* activity::find(uint32_t process_id, uint32_t thread_id, uint64_t ns) const {
  // A file shows a process under an id from here on if another has had its own.
  constexpr uint32_t first_spare_id = 1U << 22U;
  const activity_thread* best = nullptr;
  int best_fit = 0;
  for (auto [next, end] = by_own_id_.equal_range(thread_id); next != end; ++next) {
    const activity_thread& thread = *next->second;
    const bool is_named = thread.identity.own_process_id == process_id || thread.identity.process_id == process_id;
    if (!is_named && process_id < first_spare_id) continue;
    const int fit = 1 + (thread.begin_ns <= ns && ns <= thread.end_ns ? 1 : 0);
    if (fit > best_fit) best = &thread;
    best_fit = std::max(best_fit, fit);
  }
  return best;
}

}  // namespace tickline::command
