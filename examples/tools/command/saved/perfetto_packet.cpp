#include "perfetto_packet.hpp"

#include <tickline/output/json_list.hpp>

namespace tickline::command {
namespace {

struct other_annotation_field {
  enum : uint32_t { pointer = 7, json = 9, member = 11, string_iid = 17 };
};

constexpr uint32_t interned_annotation_texts = 29;
constexpr uint64_t state_cleared_flag = 1;

// The three decoders below take most of the time of reading, so they switch on a field's number and type together.
constexpr uint32_t varint(uint32_t id) noexcept {
  return protozero::tag_and_type(id, protozero::pbf_wire_type::varint);
}
constexpr uint32_t sized(uint32_t id) noexcept {
  return protozero::tag_and_type(id, protozero::pbf_wire_type::length_delimited);
}

TICKLINE_DETAIL_INLINE text take_text(protozero::pbf_reader& fields) {
  const protozero::data_view view = fields.get_view();
  return {view.data(), view.size()};
}

TICKLINE_DETAIL_INLINE void decode_annotation(text bytes, annotation& found) {
  found.bytes = bytes;
  const auto set_number = [&](value_type type, uint64_t bits) {
    found.value.type = type;
    found.value.bits = bits;
  };
  for (protozero::pbf_reader fields(bytes.data, bytes.size); fields.next();) {
    switch (fields.tag_and_type()) {
      case varint(annotation_field::name_iid):
        found.name_iid = fields.get_uint64();
        break;
      case sized(annotation_field::name):
        found.value.key = take_text(fields);
        break;
      case sized(annotation_field::string):
      case sized(other_annotation_field::json):
        found.value.type = value_type::string;
        found.value.string = take_text(fields);
        break;
      case varint(annotation_field::signed_integer):
        set_number(value_type::signed_integer, fields.get_uint64());
        break;
      case varint(annotation_field::unsigned_integer):
        set_number(value_type::unsigned_integer, fields.get_uint64());
        break;
      case varint(annotation_field::boolean):
        set_number(value_type::boolean, fields.get_uint64() != 0 ? 1 : 0);
        break;
      case varint(other_annotation_field::pointer):
        set_number(value_type::pointer, fields.get_uint64());
        break;
      case protozero::tag_and_type(uint32_t{annotation_field::real}, protozero::pbf_wire_type::fixed64):
        set_number(value_type::double_precision, fields.get_fixed64());
        break;
      default:
        fields.skip();
    }
  }
}

TICKLINE_DETAIL_INLINE void decode_event(packet& target, std::vector<annotation>& annotations) {
  constexpr uint32_t annotation_limit = 1024;  // More than an event's arguments have room for.
  for (protozero::pbf_reader fields(target.event.data, target.event.size); fields.next();) {
    switch (fields.tag_and_type()) {
      case varint(event_field::type):
        target.event_type = fields.get_uint32();
        break;
      case varint(event_field::name_iid):
        target.name_iid = fields.get_uint64();
        break;
      case varint(event_field::track_uuid):
        target.track_uuid = fields.get_uint64();
        target.has_track_uuid = true;
        break;
      case sized(event_field::annotation):
        if (target.annotation_count == 0) target.first_annotation = low_half(annotations.size());
        if (const text bytes = take_text(fields); target.annotation_count != annotation_limit) {
          decode_annotation(bytes, annotations.emplace_back());
          ++target.annotation_count;
        }
        break;
      default:
        target.event_has_more = true;
        fields.skip();
    }
  }
}

TICKLINE_DETAIL_INLINE void decode_packet(packet& target) {
  for (protozero::pbf_reader fields(target.bytes.data, target.bytes.size); fields.next();) {
    switch (fields.tag_and_type()) {
      case varint(packet_field::timestamp):
        target.timestamp = fields.get_uint64();
        target.has_timestamp = true;
        break;
      case varint(packet_field::sequence_id):
        target.sequence = fields.get_uint32();
        break;
      case sized(packet_field::track_event):
        target.event = take_text(fields);
        target.has_event = true;
        break;
      case varint(packet_field::sequence_flags):
        if ((fields.get_uint64() & state_cleared_flag) != 0) target.has_more = true;
        break;
      default:
        if (fields.tag() != other_packet_field::trusted_uid && fields.tag() != other_packet_field::trusted_pid)
          target.has_more = true;
        fields.skip();
    }
  }
}

annotation annotation_in(text bytes) {
  annotation found{};
  decode_annotation(bytes, found);
  return found;
}

}  // namespace

[[gnu::flatten]] void decoded_packets::add(text bytes) {
  packet& added = packets.emplace_back(bytes);
  try {
    decode_packet(added);
    decode_event(added, annotations);
  } catch (const protozero::exception&) {
    added.is_corrupt = true;
  }
}

void interned_texts::read(text interned_data) {
  for (field_reader field(interned_data); field.next();) {
    if (field.id == interned_field::categories) add(table::categories, message(field.bytes));
    if (field.id == interned_field::names) add(table::names, message(field.bytes));
    if (field.id == interned_field::annotation_names) add(table::annotation_names, message(field.bytes));
    if (field.id == interned_annotation_texts) add(table::annotation_texts, message(field.bytes));
  }
}

void interned_texts::clear() {
  for (entries& each : tables_) each = {};
  memory_.refund(std::exchange(charged_bytes_, 0));
}

void interned_texts::add(table which, const message& interned) {
  constexpr size_t gap_limit = 8;
  const uint64_t iid = interned.number_at(interned_field::iid);
  const text value = interned.text_at(interned_field::value).first(2 * text_limit);
  entries& all = tables_[static_cast<size_t>(which)];
  const size_t added = iid < all.small.size() + gap_limit ? iid + 1 - smaller<size_t>(all.small.size(), iid + 1) : 0;
  const size_t bytes = 2 * sizeof(entry) * larger<size_t>(added, 1) + value.size;
  charged_bytes_ += bytes;
  memory_.charge(bytes);
  all.small.resize(all.small.size() + added);
  entry& stored = iid < all.small.size() ? all.small[iid] : all.large[iid];
  stored = {std::string(view_of(value)), 0, true};
}

interned_texts::entry& interned_texts::find_large(table which, uint64_t iid) {
  std::unordered_map<uint64_t, entry>& large = tables_[static_cast<size_t>(which)].large;
  const auto known = large.find(iid);
  has_missed_ = has_missed_ || known == large.end();
  return known != large.end() ? known->second : unknown_;
}

text interned_texts::name_of(const packet& event) {
  if (event.name_iid != 0) return name(event.name_iid).value;
  return event.event_has_more ? message(event.event).text_at(event_field::name) : text();
}

text interned_texts::category_of(const packet& event, text if_none) {
  categories_.clear();
  bool has_any = false;
  for (field_reader field(event.event_has_more ? event.event : text()); field.next();) {
    if (field.id != event_field::category && field.id != event_field::category_iid) continue;
    if (categories_.size() > key_limit) break;
    const text next =
        field.id == event_field::category ? field.bytes : text(find(table::categories, field.value).value);
    categories_.append(std::exchange(has_any, true) ? "," : "").append(view_of(next));
  }
  return has_any ? text(categories_) : if_none;
}

text interned_texts::key_of(const annotation& given) {
  return given.name_iid != 0 ? text(find(table::annotation_names, given.name_iid).value) : given.value.key;
}

text interned_texts::arguments_of(const packet& event, const decoded_packets& block, saved_arguments& target) {
  target.clear();
  for (uint32_t index = 0; index < event.annotation_count; ++index) {
    const annotation& next = block.annotations[event.first_annotation + index];
    if (next.value.type != value_type::padding) {
      target.add({next.value.type, key_of(next), next.value.string, next.value.bits});
    } else {
      add_rare(key_of(next), next.bytes, target);
    }
  }
  return target.bytes();
}

void interned_texts::add_rare(text key, text bytes, saved_arguments& target) {
  const message fields(bytes);
  if (fields.has(other_annotation_field::string_iid)) {
    const std::string& value =
        find(table::annotation_texts, fields.number_at(other_annotation_field::string_iid)).value;
    return target.add({value_type::string, key, value, 0});
  }
  if (!fields.has(other_annotation_field::member) && add_range(key, bytes, target)) return;
  std::string json;
  write_json(bytes, json, 0);
  target.add({value_type::string, key, json, 0});
}

/// Fails unless it holds only numbers. Ours has as text those that the importer can't hold, and a mark if it is cut.
bool interned_texts::add_range(text key, text bytes, saved_arguments& target) {
  elements_.clear();
  bool is_cut = false;
  for (field_reader field(bytes); field.next();) {
    if (field.id != annotation_field::element) continue;
    const argument next = annotation_in(field.bytes).value;
    const number element = is_sized(next.type) ? parse_number(next.string) : number{next.type, next.bits};
    is_cut = next.string == "\xE2\x80\xA6";
    if (!is_cut && (element.type == value_type::padding || element.type == value_type::pointer)) return false;
    if (!is_cut) elements_.push_back(element);
  }
  target.add_range(key, elements_, is_cut);
  return true;
}

void interned_texts::write_json(text bytes, std::string& json, size_t depth) {
  constexpr size_t nesting_limit = 16;
  const message fields(bytes);
  argument value = annotation_in(bytes).value;
  if (fields.has(other_annotation_field::string_iid))
    value = {value_type::string,
             {},
             find(table::annotation_texts, fields.number_at(other_annotation_field::string_iid)).value,
             0};
  if (value.type == value_type::string) return void(json += json_list::quoted(value.string.first(text_limit)));
  if (value.type != value_type::padding) {
    char digits[json_number_limit];
    return void(json.append(digits, write_json_number(digits, {value.type, value.bits})));
  }
  const bool is_object = fields.has(other_annotation_field::member);
  const uint32_t part_field = is_object ? uint32_t{other_annotation_field::member} : annotation_field::element;
  const char* separator = "";
  json += is_object ? '{' : '[';
  fields.each(part_field, [&](const field_reader& part) {
    if (json.size() > text_limit || depth == nesting_limit) return;
    json += std::exchange(separator, ",");
    if (is_object) json += json_list::quoted(key_of(annotation_in(part.bytes)).first(key_limit)) + ':';
    write_json(part.bytes, json, depth + 1);
  });
  json += is_object ? '}' : ']';
}

}  // namespace tickline::command
