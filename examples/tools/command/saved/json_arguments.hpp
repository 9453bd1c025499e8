// Makes arguments of the members of an event's "args".
#pragma once

#include "argument_packer.hpp"
#include "json_values.hpp"

namespace tickline::command {

class json_arguments {
 public:
  explicit json_arguments(argument_packer& packer) noexcept : packer_(packer) {}

  void add_all(const json_value& members, bool is_ours) {
    for (const json_value& member : members) add(member, is_ours);
  }

 private:
  using kind = json_value::kind;

  static number number_in(const json_value& value) noexcept {
    if (value.type == kind::boolean) return number_of(value.spelled == "true");
    return value.type == kind::number ? parse_number(value.spelled) : number{};
  }

  void add(const json_value& member, bool is_ours) {
    const number scalar = number_in(member);
    if (scalar.type != value_type::padding) return packer_.add({scalar.type, member.key, {}, scalar.bits});
    if (!member.is_container()) return packer_.add({value_type::string, member.key, member.spelled, 0});
    if (member.type == kind::array && add_range(member, is_ours)) return;
    nested_.clear();
    member.write_to(nested_, text_limit);
    packer_.add({value_type::string, member.key, nested_, 0});
  }

  /// Fails unless it holds only numbers. Ours has those that JSON can't hold as text.
  bool add_range(const json_value& array, bool is_ours) {
    elements_.clear();
    bool is_cut = false;
    for (const json_value& element : array) {
      const number next = element.type == kind::string && is_ours ? parse_number(element.spelled) : number_in(element);
      if (is_cut) return false;
      is_cut = element.spelled == "\xE2\x80\xA6";
      if (!is_cut && next.type == value_type::padding) return false;
      if (!is_cut) elements_.push_back(next);
    }
    packer_.add_range(array.key, elements_, is_cut);
    return true;
  }

  argument_packer& packer_;
  std::vector<number> elements_;
  std::string nested_;
};

}  // namespace tickline::command
