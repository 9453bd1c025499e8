// --by: gives each combination of the keys' values a number, which the totals keep apart.
#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <stdexcept>
#include <unordered_map>

#include "words.hpp"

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

  explicit row_groups(const std::vector<std::string>& keys) : keys_(keys), found_(keys.size()) {
    for (const std::string& key : keys) {
      if (std::count(keys.begin(), keys.end(), key) > 1) throw std::runtime_error("--by " + key + " is given twice");
      const bool escaped = key.rfind("args.", 0) == 0;
      arguments_.push_back(escaped ? key.substr(5) : (is_built_in(key) ? "" : key));
    }
    values_.emplace_back(keys.size());
    groups_[values_[0]] = blank;
    source_key_ = index_of("source");
    instance_key_ = index_of("instance");
  }

  [[nodiscard]] size_t index_of(const std::string& key) const {
    return static_cast<size_t>(std::find(keys_.begin(), keys_.end(), key) - keys_.begin());
  }
  [[nodiscard]] const std::vector<std::string>& values_of(uint32_t group) const { return values_[group]; }

  /// That group with another value for a key. With an index beyond the keys, the same.
  uint32_t with(uint32_t group, size_t key, std::string_view value) {
    if (key >= keys_.size() || values_[group][key] == value) return group;
    const uint32_t head[] = {group, static_cast<uint32_t>(key)};
    step_.assign(reinterpret_cast<const char*>(head), sizeof head).append(value);
    if (const auto known = steps_.find(step_); known != steps_.end()) return known->second;
    std::vector<std::string> values = values_[group];
    values[key] = value;
    const bool full = values_.size() > group_limit && groups_.count(values) == 0;
    if (full) values.assign(keys_.size(), "(other values)");
    const auto [place, is_new] = groups_.emplace(values, static_cast<uint32_t>(values_.size()));
    if (is_new) values_.push_back(std::move(values));
    if (steps_.size() < 4 * group_limit) steps_.emplace(step_, place->second);
    return place->second;
  }

  /// `group` with each argument's value that `giver` has.
  uint32_t inheriting(uint32_t group, uint32_t giver) {
    for (size_t key = 0; key < keys_.size(); ++key) {
      if (!arguments_[key].empty() && !values_[giver][key].empty())
        group = with(group, key, std::string(values_[giver][key]));
    }
    return group;
  }

  /// A span's group, given what it inherits.
  uint32_t of_span(uint32_t group, const event& span, const site_names& sites) {
    if (source_key_ < keys_.size()) group = with(group, source_key_, view_of(sites.find(span.site_id).source));
    if (span.invocation != 0 && instance_key_ < keys_.size()) {
      group = with(group, instance_key_, std::to_string(token_in_trace(span.invocation)));
      found_[instance_key_] = true;
    }
    saw_invocation_ = saw_invocation_ || span.invocation != 0;
    argument_reader reader(span.arguments);
    for (argument next; reader.next(next);) {
      if (!is_listed(next)) continue;
      if (missing() && seen_.size() < seen_limit && seen_.count(view_of(next.key)) == 0)
        seen_.insert(string_of(next.key));
      for (size_t key = 0; key < keys_.size(); ++key) {
        if (arguments_[key] != view_of(next.key)) continue;
        found_[key] = true;
        value_.clear();
        append_value(value_, next);
        group = with(group, key, value_);
      }
    }
    return group;
  }

  void refuse_unknown_keys() const {
    if (!missing()) return;
    std::vector<std::string> known = {"thread", "process", "source"};
    if (saw_invocation_ && seen_.count("instance") == 0) known.emplace_back("instance");
    for (const std::string& key : seen_) known.push_back(is_built_in(key) ? "args." + key : key);
    throw std::runtime_error("no span has the key " + keys_[*missing()] + "; the keys are " + joined(known) +
                             (seen_.size() == seen_limit ? " and more" : ""));
  }

 private:
  static constexpr size_t group_limit = 65536;
  static constexpr size_t seen_limit = 200;

  static bool is_built_in(const std::string& key) { return key == "thread" || key == "process" || key == "source"; }

  [[nodiscard]] std::optional<size_t> missing() const {
    for (size_t key = 0; key < keys_.size(); ++key) {
      if (!found_[key] && !is_built_in(keys_[key])) return key;
    }
    return {};
  }

  std::vector<std::string> keys_;
  std::vector<std::string> arguments_;  // That each key stands for; empty if it is built in.
  std::vector<bool> found_;
  std::set<std::string, std::less<>> seen_;
  bool saw_invocation_ = false;
  size_t source_key_;
  size_t instance_key_;
  std::vector<std::vector<std::string>> values_;
  std::map<std::vector<std::string>, uint32_t> groups_;
  std::unordered_map<std::string, uint32_t> steps_;  // From a group, a key and a value.
  std::string step_;
  std::string value_;
};

}  // namespace tickline::command
