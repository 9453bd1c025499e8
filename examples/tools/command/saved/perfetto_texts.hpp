// A sequence's interned texts, and the annotations that use them.
#pragma once

#include <tickline/output/perfetto_fields.hpp>

#include "argument_packer.hpp"
#include "protobuf_fields.hpp"

namespace tickline::command {

class perfetto_texts {
 public:
  struct interned_text {
    std::string value;
    uint32_t site_id = 0;  // That a name stands for.
  };

  perfetto_texts(saved_store& store, bool& is_corrupt) noexcept : store_(store), is_corrupt_(is_corrupt) {}

  void read_interned(text bytes) {
    for (field_reader field(bytes, is_corrupt_); field.next();) {
      const small_message entry(field.bytes, is_corrupt_);
      const text value = entry.text_at(interned_field::value).first(2 * text_limit);
      store_.charge(128 + value.size);
      interned_[4 * entry.number_at(interned_field::iid) + field.id % 4] = {std::string(view_of(value))};
    }
  }

  interned_text& interned(uint32_t table, uint64_t iid) {
    const auto known = interned_.find(4 * iid + table);
    is_corrupt_ = is_corrupt_ || known == interned_.end();
    return known != interned_.end() ? known->second : unknown_;
  }

  template <class Message>
  text text_in(const Message& fields, uint32_t table, uint32_t iid_field, uint32_t text_field) {
    return fields.has(iid_field) ? text(interned(table, fields.number_at(iid_field)).value)
                                 : fields.text_at(text_field);
  }

  template <class Visit>
  void for_each_annotation(text event_bytes, Visit visit) {
    for (field_reader field(event_bytes, is_corrupt_); field.next();) {
      if (field.id != event_field::annotation) continue;
      const small_message fields(field.bytes, is_corrupt_);
      argument next = value_in(fields);
      next.key = text_in(fields, interned_field::annotation_names, annotation_field::name_iid, annotation_field::name);
      visit(next, field.bytes);
    }
  }

  void add_range(argument_packer& packer, text key, text annotation) {
    elements_.clear();
    bool is_cut = false;
    for (field_reader field(annotation, is_corrupt_); field.next();) {
      if (field.id != annotation_field::element) continue;
      const argument next = value_in(small_message(field.bytes, is_corrupt_));
      const number element = is_sized(next.type) ? parse_number(next.string) : number{next.type, next.bits};
      is_cut = element.type == value_type::padding;
      if (!is_cut) elements_.push_back(element);
    }
    packer.add_range(key, elements_, is_cut);
  }

 private:
  /// A range is given as `first_range`, with nothing in it.
  static argument value_in(const small_message& fields) noexcept {
    if (fields.has(annotation_field::string))
      return {value_type::string, {}, fields.text_at(annotation_field::string), 0};
    if (fields.has(annotation_field::real))
      return {value_type::double_precision, {}, {}, fields.number_at(annotation_field::real)};
    if (fields.has(annotation_field::boolean))
      return {value_type::boolean, {}, {}, fields.number_at(annotation_field::boolean) != 0 ? 1U : 0U};
    if (!fields.has(annotation_field::signed_integer)) return {value_type::first_range, {}, {}, 0};
    return {value_type::signed_integer, {}, {}, fields.number_at(annotation_field::signed_integer)};
  }

  saved_store& store_;
  bool& is_corrupt_;
  std::unordered_map<uint64_t, interned_text> interned_;
  interned_text unknown_{"(unknown)"};
  std::vector<number> elements_;
};

}  // namespace tickline::command
