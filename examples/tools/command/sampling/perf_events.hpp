// One perf event and one buffer for each processor, and their records in time order.
#pragma once

#include <linux/perf_event.h>

#include <memory>

#include "code_maps.hpp"

namespace tickline::command {

struct perf_record {
  /// No record of the kernel's has this type. From `ns` to `gap_end_ns` a full buffer may have dropped records.
  static constexpr uint32_t gap = 0;

  uint32_t type = gap;
  uint16_t flags = 0;
  uint32_t processor = 0;
  uint32_t process_id = 0;  // These two are of the thread that was running.
  uint32_t thread_id = 0;
  uint64_t ns = 0;
  uint64_t gap_end_ns = 0;
  std::string_view body;  // What follows its header.

  template <class Value>
  [[nodiscard]] Value at(size_t offset) const noexcept {
    Value value{};
    if (offset <= body.size()) body.copy(reinterpret_cast<char*>(&value), sizeof value, offset);
    return value;
  }
  [[nodiscard]] std::string_view text_at(size_t offset) const {
    return body.substr(offset, body.find('\0', offset) - offset);
  }

  [[nodiscard]] sampled_context context() const;
  [[nodiscard]] code_mapping mapping() const;
};

class perf_events {
 public:
  /// The events are opened on the calling thread, switched off. A child that it forks inherits them, and its exec
  /// switches them on, so the child needs no handshake. Throws std::system_error if the kernel refuses.
  explicit perf_events(const activity_method& method);
  ~perf_events();

  /// Until a buffer is a quarter full, or `other` can be read.
  void wait(int other, int at_most_ms) const;
  /// Gives each record from before `until_ns`, which must have passed.
  void read(uint64_t until_ns, const std::function<void(const perf_record&)>& take);
  void stop() const;
  /// Since the last call.
  uint64_t take_lost_records();

 private:
  class ring;

  void open_rings(const activity_method& method, size_t bytes);

  std::vector<std::unique_ptr<ring>> rings_;
  uint64_t told_lost_records_ = 0;
};

}  // namespace tickline::command
