#include "row_groups.hpp"

#include <algorithm>
#include <stdexcept>

#include "words.hpp"

namespace tickline::command {
namespace {

constexpr size_t group_limit = 65536;
constexpr size_t seen_limit = 200;
constexpr std::string_view other_values = "(other values)";

bool is_built_in(const std::string& key) { return key == "thread" || key == "process" || key == "source"; }

uint64_t value_hash(size_t key, std::string_view value) {
  return value.empty() ? 0 : std::hash<std::string_view>()(value) * (2 * key * 0x9E3779B97F4A7C15 + 1);
}

}  // namespace

row_groups::row_groups(const std::vector<std::string>& keys, const std::vector<condition>& conditions)
    : split_count_(keys.size()) {
  if (!by_hash_.usable()) throw std::bad_alloc();
  for (const std::string& key : keys) add_key(key, {});
  for (const condition& each : conditions) add_key(each.key, each.value);
  add_group(0, std::vector<std::string>(keys_.size()));
}

void row_groups::add_key(const std::string& name, const std::optional<std::string>& wanted) {
  for (const key_state& other : keys_) {
    if (other.name == name && other.wanted.has_value() == wanted.has_value())
      throw std::runtime_error((wanted ? "--where " : "--by ") + name + " is given twice");
  }
  const bool is_escaped = name.rfind("args.", 0) == 0;
  keys_.push_back({name, is_escaped ? name.substr(5) : (is_built_in(name) ? "" : name), wanted, is_built_in(name)});
  missing_count_ += is_built_in(name) ? 0U : 1U;
  has_shape_key_ = has_shape_key_ || name == "shape";
  has_site_keys_ = has_site_keys_ || name == "source" || name == "instance";
}

size_t row_groups::index_of(const std::string& key) const {
  size_t index = 0;
  while (index < split_count_ && keys_[index].name != key) ++index;
  return index;
}

std::vector<std::string> row_groups::values_of(uint32_t group) const {
  const auto first = values_.begin() + static_cast<std::ptrdiff_t>(group * keys_.size());
  return {first, first + static_cast<std::ptrdiff_t>(split_count_)};
}

uint32_t row_groups::add_group(uint64_t hash, std::vector<std::string> values) {
  if (by_hash_.find_or_add(hash, 0) == 0) throw std::bad_alloc();
  group_state& added = groups_.emplace_back(group_state{hash, true});
  for (size_t key = 0; key < keys_.size(); ++key) {
    added.is_kept = added.is_kept && values[key] == keys_[key].wanted.value_or(values[key]);
    hashes_.push_back(value_hash(key, values[key]));
    values_.push_back(std::move(values[key]));
  }
  return low_half(groups_.size() - 1);
}

uint32_t row_groups::overflow_group(uint32_t group) {
  uint64_t hash = groups_[group].hash;
  for (size_t key = 0; key < split_count_; ++key)
    hash += value_hash(key, other_values) - hashes_[group * keys_.size() + key];
  if (const uint32_t id = by_hash_.find(hash, 0)) return id - 1;
  std::vector<std::string> values(split_count_, std::string(other_values));
  for (size_t key = split_count_; key < keys_.size(); ++key) values.push_back(values_[group * keys_.size() + key]);
  return add_group(hash, std::move(values));
}

uint32_t row_groups::with(uint32_t group, size_t key, std::string_view value) {
  if (keys_[key].wanted && value != *keys_[key].wanted) value = other_values;
  const size_t first = group * keys_.size();
  const uint64_t change = value_hash(key, value) - hashes_[first + key];
  if (change == 0) return group;
  const uint64_t hash = groups_[group].hash + change;
  if (const uint32_t id = by_hash_.find(hash, 0)) return id - 1;
  if (is_full() && key < split_count_) return overflow_group(group);
  std::vector<std::string> values(&values_[first], &values_[first] + keys_.size());
  values[key] = value;
  return add_group(hash, std::move(values));
}

bool row_groups::is_full() const { return groups_.size() > group_limit; }

std::vector<uint32_t> row_groups::add(const row_groups& part, size_t process, size_t first_track) {
  for (const std::string& key : part.seen_) note_key(key);
  for (size_t key = 0; key < keys_.size(); ++key) {
    if (part.keys_[key].is_found && !std::exchange(keys_[key].is_found, true)) --missing_count_;
  }
  std::vector<uint32_t> numbers(part.groups_.size(), blank);
  for (size_t index = 0; index < part.values_.size(); ++index) {
    const size_t key = index % keys_.size();
    std::string value = part.values_[index];
    if (key < split_count_ && !value.empty() && value != other_values) {
      if (keys_[key].name == "process") value = std::to_string(process);
      if (keys_[key].name == "thread") value = std::to_string(first_track + std::stoul(value));
    }
    if (!value.empty()) numbers[index / keys_.size()] = with(numbers[index / keys_.size()], key, value);
  }
  return numbers;
}

uint32_t row_groups::with_place(uint32_t group, const std::string& key, size_t number, std::string_view name) {
  for (size_t index = 0; index < keys_.size(); ++index) {
    if (keys_[index].name == key)
      group = with(group, index, index < split_count_ ? std::to_string(number) : std::string(name));
  }
  return group;
}

uint32_t row_groups::inheriting(uint32_t group, uint32_t giver) {
  for (size_t key = 0; key < keys_.size() && giver != blank; ++key) {
    const std::string& given = values_[giver * keys_.size() + key];
    if (!keys_[key].argument.empty() && !given.empty()) group = with(group, key, value_ = given);
  }
  return group;
}

void row_groups::note_key(std::string_view key) {
  if (seen_.size() < seen_limit && seen_.count(key) == 0) seen_.emplace(key);
  for (key_state& each : keys_) {
    if (each.argument == key && !std::exchange(each.is_found, true)) --missing_count_;
  }
}

uint32_t row_groups::with_shape(uint32_t group, const event& span, const site_names& sites) {
  const std::string* const shape = shapes_.shape_of(span, sites);
  for (size_t key = 0; shape != nullptr && key < keys_.size(); ++key) {
    if (missing_count_ != 0) note_key("shape");
    if (keys_[key].name == "shape") group = with(group, key, *shape);
  }
  return group;
}

uint32_t row_groups::of_span(uint32_t group, const event& span, const site_names& sites) {
  saw_invocation_ = saw_invocation_ || span.invocation != 0;
  for (size_t key = 0; has_site_keys_ && key < keys_.size(); ++key) {
    if (keys_[key].name == "source") group = with(group, key, view_of(sites.find(span.site_id).source));
    if (keys_[key].name != "instance" || span.invocation == 0) continue;
    group = with(group, key, std::to_string(token_in_trace(span.invocation)));
    if (!std::exchange(keys_[key].is_found, true)) --missing_count_;
  }
  if (span.arguments.empty()) return group;
  argument_reader reader(span.arguments);
  for (argument next; reader.next(next);) {
    if (!is_listed(next)) continue;
    if (missing_count_ != 0) note_key(view_of(next.key));
    for (size_t key = 0; key < keys_.size(); ++key) {
      if (keys_[key].argument != view_of(next.key)) continue;
      value_.clear();
      append_value(value_, next);
      group = with(group, key, value_);
    }
  }
  return has_shape_key_ ? with_shape(group, span, sites) : group;
}

void row_groups::refuse_unknown_keys(const std::vector<std::string>& sampled_keys) const {
  const auto missing = std::find_if(keys_.begin(), keys_.end(), [&](const key_state& key) {
    return !key.is_found && (key.wanted || std::count(sampled_keys.begin(), sampled_keys.end(), key.name) == 0);
  });
  if (missing == keys_.end()) return;
  std::vector<std::string> known = {"thread", "process", "source"};
  if (!missing->wanted) known.insert(known.end(), sampled_keys.begin(), sampled_keys.end());
  const bool needs_samples = !missing->wanted && (missing->name == "function" || missing->name == "processor");
  if (saw_invocation_ && seen_.count("instance") == 0) known.emplace_back("instance");
  for (const std::string& key : seen_) known.push_back(is_built_in(key) ? "args." + key : key);
  throw std::runtime_error(
      "no span has the key " + missing->name + "; the keys are " + joined(known) +
      (seen_.size() == seen_limit ? " and more" : "") +
      (needs_samples ? ". The trace has no samples, which `tickline run` takes with perf events" : ""));
}

}  // namespace tickline::command
