// --by and --where: gives each combination of the keys' values a number, which the totals keep apart.
#pragma once

#include <set>

#include "findings.hpp"
#include "shader_shapes.hpp"

namespace tickline::command {

/// Every process counts its invocations from 1, so each gets a range of its own. A DSP's tokens are apart already.
constexpr uint64_t tokens_a_process = 1'000'000'000'000;
constexpr uint64_t first_dsp_token = uint64_t{1} << 52U;

inline uint64_t token_among_all(uint64_t token, size_t process) {
  return token != 0 && token < first_dsp_token ? token + process * tokens_a_process : token;
}
inline uint64_t token_in_trace(uint64_t token) { return token < first_dsp_token ? token % tokens_a_process : token; }

class row_groups {
 public:
  /// It has no value for any key.
  static constexpr uint32_t blank = 0;

  /// A condition's key has only two values, the one that is asked for and any other, so it adds hardly any groups.
  explicit row_groups(const std::vector<std::string>& keys, const std::vector<condition>& conditions = {});

  [[nodiscard]] bool empty() const { return keys_.empty(); }
  /// Among the keys that split rows. It is beyond them if there is no such key.
  [[nodiscard]] size_t index_of(const std::string& key) const;
  /// For the keys that split rows.
  [[nodiscard]] std::vector<std::string> values_of(uint32_t group) const;
  /// Whether it meets all the conditions.
  [[nodiscard]] bool is_kept(uint32_t group) const { return groups_[group].is_kept; }

  /// Whether further combinations of values become "(other values)".
  [[nodiscard]] bool is_full() const;

  /// Adds the groups of a part, whose tracks follow `first_track` here. Returns this one's number for each.
  std::vector<uint32_t> add(const row_groups& part, size_t process, size_t first_track);

  /// That group with another value for a key.
  uint32_t with(uint32_t group, size_t key, std::string_view value);
  /// The same for `thread` or `process`. Rows are split by the number, as names are final only at the end.
  uint32_t with_place(uint32_t group, const std::string& key, size_t number, std::string_view name);
  /// `group` with each argument's value that `giver` has.
  uint32_t inheriting(uint32_t group, uint32_t giver);
  /// A span's group, given what it inherits.
  uint32_t of_span(uint32_t group, const event& span, const site_names& sites);

  /// After a first reading. Returns whether it has found shapes of shaders, which take a second one.
  bool settle_shapes() { return shapes_.settle(); }

  /// `sampled_keys` split rows without being any span's.
  void refuse_unknown_keys(const std::vector<std::string>& sampled_keys = {}) const;

 private:
  struct key_state {
    std::string name;
    std::string argument;  // That it stands for; empty if it is built in.
    std::optional<std::string> wanted;
    bool is_found = false;
  };

  struct group_state {
    uint64_t hash;  // The sum of its values' hashes, so that changing one value takes one look-up.
    bool is_kept;
  };

  void add_key(const std::string& name, const std::optional<std::string>& wanted);
  uint32_t add_group(uint64_t hash, std::vector<std::string> values);
  uint32_t overflow_group(uint32_t group);
  uint32_t with_shape(uint32_t group, const event& span, const site_names& sites);
  void note_key(std::string_view key);

  std::vector<key_state> keys_;
  size_t split_count_;  // The keys of the conditions come after those that split rows.
  size_t missing_count_ = 0;
  bool has_site_keys_ = false;
  std::set<std::string, std::less<>> seen_;
  bool saw_invocation_ = false;
  std::vector<group_state> groups_;
  std::vector<std::string> values_;  // These two are by group and key.
  std::vector<uint64_t> hashes_;
  key_table by_hash_{sizeof(keyed), UINT32_MAX / 2};  // An item's id is its group plus one.
  std::string value_;
  bool has_shape_key_ = false;
  shader_shapes shapes_;
};

}  // namespace tickline::command
