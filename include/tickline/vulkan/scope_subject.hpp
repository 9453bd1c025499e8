// What a scope is, apart from where it lies.
#pragma once

#include <string>
#include <tickline/core/argument_reader.hpp>
#include <tickline/vulkan/dispatch_details.hpp>
#include <tickline/vulkan/engine.hpp>
#include <vector>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail::gpu {

class scope_subject {
 public:
  // Most programs record the same scopes in the same order each time, and then keep what was packed.
  TICKLINE_DETAIL_INLINE void assign(const scope_request& request) {
    if (std::string_view(request.name.data, request.name.size) != name)
      name.assign(request.name.data, request.name.size);
    const bool unchanged = request.work != nullptr ? kind == scope_kind::dispatch && same_work(*request.work, work)
                                                   : kind != scope_kind::dispatch && described_ == 0;
    if (!unchanged) describe(request.work);
    kind = request.kind;
    work.token = request.token;
    if (kind != scope_kind::dispatch) bytes = request.bytes;
    keep(request.pairs, described_);
  }

  [[nodiscard]] bool is_graph() const { return work.pipeline != nullptr && work.pipeline->is_graph; }

  // The span arguments that every run shares: the dispatch's description, then the program's pairs.
  [[nodiscard]] slot_range packed() const { return {slots_.data(), used_}; }

  [[nodiscard]] std::vector<std::pair<std::string, std::string>> pairs_as_text() const {
    std::vector<std::pair<std::string, std::string>> pairs;
    argument_reader reader({bytes_of({slots_.data() + described_, used_ - described_}, 0), {}});
    for (argument next; reader.next(next);)
      pairs.emplace_back(std::string(next.key.data, next.key.size), text_of(next));
    return pairs;
  }

  scope_kind kind = scope_kind::plain;
  std::uint64_t bytes = 0;
  std::string name;
  vulkan::dispatch work;

 private:
  static bool same_work(const vulkan::dispatch& left, const vulkan::dispatch& right) {
    const auto same_argument = [](const vulkan::argument& one, const vulkan::argument& other) {
      return one.access == other.access && one.bytes == other.bytes && one.shape == other.shape;
    };
    const auto same_sizes = [](const auto& one, const auto& other) {  // Unlike `==`, this is inlined.
      return std::memcmp(&one, &other, sizeof one) == 0;
    };
    return same_sizes(left.groups, right.groups) && same_sizes(left.local_size, right.local_size) &&
           left.operations == right.operations && left.pipeline == right.pipeline &&
           std::equal(left.arguments.begin(), left.arguments.end(), right.arguments.begin(), right.arguments.end(),
                      same_argument);
  }

  static std::string text_of(argument value) {
    const auto digits_of = [](number one) {
      char digits[json_number_limit];
      std::string written(digits, write_json_number(digits, one));
      return written[0] == '"' ? written.substr(1, written.size() - 2) : written;
    };
    if (!is_sized(value.type)) return digits_of({value.type, value.bits});
    if (!is_range(value.type)) return {value.string.data, value.string.size};
    std::string items;
    for (number element{}; take_element(value, element);) items.append(items.empty() ? "" : ", ") += digits_of(element);
    return "[" + items + "]";
  }

  TICKLINE_DETAIL_NOINLINE void describe(const vulkan::dispatch* given) {
    const vulkan::dispatch none;
    const vulkan::dispatch& new_work = given != nullptr ? *given : none;
    // If memory runs out below, this matches no request.
    kind = scope_kind::plain;
    described_ = 1;
    if (new_work.pipeline == nullptr && new_work.arguments.empty()) {
      keep_description<sizes_list>(new_work);
    } else {
      keep_description<argument_list>(new_work);
    }
    work = new_work;
    bytes = bytes_moved(work);
    described_ = used_;
  }

  // Sizes alone always fit, and they are what changes from one recording to the next.
  struct sizes_list : slot_writer<text_limit> {
    template <class Value>
    TICKLINE_DETAIL_INLINE void add(text key, const Value& value) {
      add_pairs(key, value);
    }
  };

  template <class List>
  void keep_description(const vulkan::dispatch& described) {
    List arguments;
    add_description(arguments, described);
    keep(arguments.packed(), 0);
  }

  void keep(slot_range more, std::uint32_t first) {
    if (more.count != 0) {
      if (slots_.size() < first + more.count) slots_.resize(first + more.count);
      std::copy_n(more.data, more.count, slots_.data() + first);
    }
    used_ = first + more.count;
  }

  std::vector<slot> slots_;
  std::uint32_t described_ = 0;
  std::uint32_t used_ = 0;
};

// A description and pairs each fit in a span, but may not together.
TICKLINE_DETAIL_COLD inline slot_range cut_to_fit(slot_range both, argument_list& fitting) {
  argument_reader reader({bytes_of(both, 0), {}});
  for (argument next; reader.next(next);) {
    if (is_range(next.type)) {
      fitting.add_stored(next.key, next.type, cut_range{{next.string.data, next.string.size}, next.bits != 0});
    } else if (is_sized(next.type)) {
      fitting.add_stored(next.key, next.type, next.string);
    } else {
      fitting.add_stored(next.key, next.type, next.bits);
    }
  }
  return fitting.packed();
}

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail::gpu
