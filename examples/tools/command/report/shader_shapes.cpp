#include "shader_shapes.hpp"

#include <algorithm>
#include <set>

#include "device_work.hpp"
#include "words.hpp"

namespace tickline::command {
namespace {

constexpr size_t size_limit = 16;  // An input with more values than this is a counter, an offset or an address.
constexpr size_t variant_limit = 65536;

void add_elements(std::vector<uint64_t>& values, argument range) {
  for (number element{}; is_range(range.type) && take_element(range, element);) values.push_back(element.bits);
}

/// A listing repeats the name of a span that has one shader.
std::string grids_in(std::string_view listing, std::string_view name) {
  std::string grids;
  for (size_t found = 0; !name.empty() && (found = listing.find(name)) != std::string_view::npos;) {
    grids.append(listing.substr(0, found));
    listing.remove_prefix(smaller(found + name.size() + 1, listing.size()));
  }
  return grids.append(listing);
}

}  // namespace

void shader_shapes::input_values::add(uint64_t value) {
  const auto place = static_cast<size_t>(std::find(distinct.begin(), distinct.end(), value) - distinct.begin());
  if (place == distinct.size() && place <= size_limit) distinct.push_back(value);
  pattern = (pattern + place + 1) * 0x9E3779B97F4A7C15U;
  pattern ^= pattern >> 32U;
  ++uses;
}

bool shader_shapes::input_values::is_size() const {
  if (distinct.size() > size_limit || (distinct.size() >= 4 && distinct.size() == uses)) return false;
  if (distinct.size() < 3) return true;
  // Counters and offsets advance evenly, by one or from zero. A few sizes may be evenly spaced too, but not many.
  std::vector<uint64_t> sorted = distinct;
  std::sort(sorted.begin(), sorted.end());
  const uint64_t stride = sorted[1] - sorted[0];
  const auto is_uneven = [&](uint64_t left, uint64_t right) { return right - left != stride; };
  return std::adjacent_find(sorted.begin(), sorted.end(), is_uneven) != sorted.end() ||
         (stride != 1 && sorted[0] != 0 && sorted.size() <= size_limit / 2);
}

bool shader_shapes::read(const event& span) {
  bool is_from_layer = false;
  dispatches_ = 0;
  listing_ = {};
  variant_key_.first.clear();
  variant_key_.second = "indirect";
  for (std::vector<uint64_t>& values : inputs_) values.clear();
  argument_reader reader(span.arguments);
  for (argument next; reader.next(next);) {
    if (next.key == "shape") return false;
    if (next.key == "dispatch_index") is_from_layer = true;
    if (next.key == "dispatches") dispatches_ = next.bits;
    if (next.key == "constants") variant_key_.first = view_of(next.string);
    if (next.key == "groups") variant_key_.second = view_of(next.string);
    if (next.key == "listing") listing_ = next.string;
    if (next.key == "push_constants") add_elements(inputs_[0], next);
    if (next.key == "bound_ranges") add_elements(inputs_[1], next);
  }
  return is_from_layer && dispatches_ != 0;
}

void shader_shapes::learn(shader& code) {
  if (variant_count_ == variant_limit && code.variants.count(variant_key_) == 0) return;
  const auto [own, is_new] = code.variants.try_emplace(variant_key_);
  variant_count_ += is_new ? 1 : 0;
  for (const bool is_range : {false, true}) {
    const std::vector<uint64_t>& values = inputs_[is_range ? 1 : 0];
    for (size_t index = 0; index < values.size(); ++index) own->second[{is_range, index}].add(values[index]);
  }
}

void shader_shapes::add_sizes(const shader& code, variant& own) {
  for (const auto& [is_range, index] : code.shown) {
    const std::vector<uint64_t>& values = inputs_[is_range ? 1 : 0];
    if (index >= values.size() || own[{is_range, index}].distinct.empty()) continue;
    shape_.append(is_range ? " range[" : " push[").append(std::to_string(index)).append("]=");
    shape_.append(std::to_string(values[index]));
  }
}

const std::string* shader_shapes::shape_of(const event& span, const site_names& sites) {
  if (!read(span)) return nullptr;
  const std::string_view name = view_of(name_of(span, sites));
  if (listing_.size != 0) return &(shape_ = grids_in(view_of(listing_), name));

  auto known = shaders_.find(name);
  if (known == shaders_.end()) known = shaders_.emplace(name, shader()).first;
  shader& code = known->second;
  shape_ = variant_key_.second;
  if (!is_settled_) learn(code);
  if (const auto own = code.variants.find(variant_key_); own != code.variants.end()) add_sizes(code, own->second);
  if (dispatches_ > 1) shape_.append(" (").append(std::to_string(dispatches_)).append(" times)");
  if (code.shows_constants) shape_.append(" constants ").append(variant_key_.first);
  return &shape_;
}

bool shader_shapes::settle() {
  for (auto& [name, code] : shaders_) {
    std::set<input_place> shown;
    for (auto& [key, inputs] : code.variants) {
      code.shows_constants = code.shows_constants || key.first != code.variants.begin()->first.first;
      std::set<uint64_t> patterns;
      for (auto& [place, values] : inputs) {
        if (!values.is_size()) values.distinct.clear();
        if (values.distinct.size() > 1 && patterns.insert(values.pattern).second) shown.insert(place);
      }
    }
    code.shown.assign(shown.begin(), shown.end());
  }
  is_settled_ = true;
  return !shaders_.empty();
}

}  // namespace tickline::command
