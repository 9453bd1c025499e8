// The call sites of a saved process: those that its file declares, and one for each other name and category.
#pragma once

#include <atomic>
#include <stdexcept>
#include <unordered_map>
#include <vector>

#include "consumer.hpp"

namespace tickline::command {

/// A reader throws it to give up on the rest of its file.
struct past_limit : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Counts the memory of all inputs that can't go to a temporary file.
class memory_allowance {
 public:
  /// Throws past_limit.
  void charge(size_t bytes) {
    constexpr size_t byte_limit = size_t{1} << 30U;
    if ((bytes_ += bytes) > byte_limit)
      throw past_limit("its processes, tracks and names take more than the limit of 1 GiB");
  }
  void refund(size_t bytes) noexcept { bytes_ -= bytes; }

 private:
  std::atomic<size_t> bytes_{0};
};

struct saved_site {
  /// The clock of what the process did not record itself.
  static constexpr uint8_t costless_clock = clock_limit - 1;

  std::string name;
  std::string category;
  std::string source;
  std::string function;
  uint8_t clock = 0;
  bool named_by_function = false;
  record_kind kind = record_kind::span;  // Of its spans, unless their details say.

  [[nodiscard]] site_facts facts() const noexcept {
    return {{name, category, {}, source, function}, clock, 0, true, named_by_function};
  }
};

inline uint64_t hash_of_pair(text first, text second) noexcept {
  const std::hash<std::string_view> hash;
  return hash(view_of(first)) * 0x9E3779B97F4A7C15 + hash(view_of(second));
}

/// A name and a category. The hash can be taken on another thread than the one that looks the site up.
struct site_name {
  site_name() = default;
  site_name(text given_name, text given_category) noexcept
      : name(given_name), category(given_category), hash(hash_of_pair(name, category)) {}

  text name;
  text category;
  uint64_t hash = 0;
};

/// Who wrote a process's events.
enum class writer { other_tool, tickline_without_details, tickline };

class saved_sites {
 public:
  explicit saved_sites(memory_allowance& memory) : memory_(&memory) {}

  /// The site that has this name. Once there are too many, it is one that has only the category.
  uint32_t find_or_add(const site_name& wanted, writer written_by) {
    const auto known = by_hash_.find(wanted.hash);
    return known != by_hash_.end() ? known->second : add_named(wanted, written_by);
  }

  /// `file_id` is the site's id in the file. If it `owns_name`, the events that give only that name are its.
  void declare(uint64_t file_id, const site_facts& site, bool owns_name);
  /// Returns 0 if the file has not declared it.
  [[nodiscard]] uint32_t declared_as(uint64_t file_id) const;

  /// Id 0 stands for no site.
  [[nodiscard]] saved_site& operator[](uint32_t id) noexcept { return sites_[id]; }
  [[nodiscard]] const saved_site& operator[](uint32_t id) const noexcept { return sites_[id]; }
  [[nodiscard]] uint32_t end() const noexcept { return low_half(sites_.size()); }

 private:
  uint32_t add_named(const site_name& wanted, writer written_by);
  uint32_t add(saved_site added);

  memory_allowance* memory_;
  std::vector<saved_site> sites_{1};
  std::unordered_map<uint64_t, uint32_t> by_hash_;
  std::unordered_map<uint64_t, uint32_t> by_file_id_;
  size_t text_bytes_ = 0;
};

/// Sites in the form that a sink is given.
class site_table_copy {
 public:
  site_table_copy() = default;
  /// By id, so the first is not used.
  explicit site_table_copy(const std::vector<site_facts>& sites);

  [[nodiscard]] site_names names() const noexcept {
    return site_names({reinterpret_cast<const char*>(memory_.data()), memory_.size() * sizeof memory_[0]});
  }

 private:
  std::vector<uint64_t> memory_;
};

/// At most `limit` bytes, with a mark if it had more.
std::string cut_to(size_t limit, text whole);

}  // namespace tickline::command
