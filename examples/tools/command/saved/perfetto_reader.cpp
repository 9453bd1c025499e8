// Reads what output/perfetto.hpp writes. Each process is one sequence of packets.
#include <tickline/output/perfetto_fields.hpp>

#include "argument_packer.hpp"
#include "open_track.hpp"
#include "perfetto_texts.hpp"
#include "readers.hpp"

namespace tickline::command {
namespace {

constexpr size_t packet_limit = size_t{1} << 20U;

using packet_message = message<packet_field::track_descriptor + 1>;
using event_message = message<event_field::double_counter_value + 1>;

class sequence_reader : immovable {
 public:
  sequence_reader(saved_process& process, argument_packer& packer, bool& is_corrupt) noexcept
      : process_(process), packer_(packer), is_corrupt_(is_corrupt) {
    process.is_ours = true;
  }

  void read(const packet_message& packet, text bytes) {
    if (packet.has(packet_field::interned_data)) texts_.read_interned(packet.text_at(packet_field::interned_data));
    if (packet.has(packet_field::defaults)) {
      const small_message defaults(packet.text_at(packet_field::defaults), is_corrupt_);
      default_uuid_ =
          small_message(defaults.text_at(packet_field::track_event), is_corrupt_).number_at(event_field::track_uuid);
    }
    own_details_.clear();
    for (field_reader field(packet.has_others ? bytes : text(), is_corrupt_); field.next();) {
      if (field.id == packet_field::detail) read_detail(field.bytes);
    }
    if (packet.has(packet_field::track_descriptor)) read_descriptor(packet.text_at(packet_field::track_descriptor));
    now_ns_ += packet.number_at(packet_field::timestamp);
    if (!packet.has(packet_field::track_event)) return;
    is_corrupt_ = is_corrupt_ || !is_saved_time(now_ns_);
    if (is_saved_time(now_ns_)) read_event(packet.text_at(packet_field::track_event));
  }

  /// Spans that are open end where their track does. Returns whether the process's trace had its ending.
  bool finish() {
    for (auto& [id, open] : tracks_) open.finish(has_ending_);
    return has_ending_;
  }

 private:
  open_track& track_of(uint32_t id) {
    const auto known = tracks_.find(id);
    return known != tracks_.end() ? known->second
                                  : tracks_.try_emplace(id, process_, process_.track(id), is_corrupt_).first->second;
  }

  /// Null for the track of a counter or an async span. Those of deep spans stand for their thread's.
  open_track* track_with(uint64_t uuid) {
    if (uuid >> 63U == 0) return &track_of(low_half(uuid));
    const auto deep = deep_tracks_.find(uuid);
    return deep != deep_tracks_.end() ? &track_of(deep->second) : nullptr;
  }

  void read_descriptor(text bytes) {
    const small_message described(bytes, is_corrupt_);
    const uint64_t uuid = described.number_at(track_field::uuid);
    const std::string_view name = view_of(described.text_at(track_field::name).first(2 * text_limit));
    if (described.has(track_field::process)) {
      const small_message process(described.text_at(track_field::process), is_corrupt_);
      process_.facts.process_id = low_half(process.number_at(track_field::pid)) & INT32_MAX;
      process_.facts.program = view_of(process.text_at(track_field::process_name).first(text_limit));
    } else if (described.has(track_field::thread)) {
      const small_message thread(described.text_at(track_field::thread), is_corrupt_);
      saved_track& track = track_of(low_half(uuid)).track;
      track.os_thread_id = low_half(thread.number_at(track_field::tid));
      track.name = view_of(thread.text_at(track_field::thread_name).first(text_limit));
    } else if (uuid >> 63U == 0) {
      track_of(low_half(uuid)).track.name = name;
    } else if (described.has(track_field::counter)) {
      if (counters_.emplace(uuid, name).second) process_.store.charge(128 + name.size());
    } else if (const uint32_t parent = low_half(described.number_at(track_field::parent_uuid)); parent != 0) {
      if (deep_tracks_.emplace(uuid, parent).second) process_.store.charge(64);
    }
  }

  void read_detail(text bytes) {
    details_.clear();
    for (field_reader field(bytes, is_corrupt_); field.next();) {
      if (field.id == detail_field::string) details_.texts.push_back(field.bytes);
      for (uint64_t value = 0; field.id == detail_field::numbers && take_varint(field.bytes, value);)
        details_.numbers.push_back(value);
    }
    const detail_tag tag = details_.tag();
    if (tag == detail_tag::event) return std::swap(own_details_, details_);
    if (tag == detail_tag::hidden) return read_hidden(track_of(low_half(details_[0])));
    if (tag != detail_tag::hidden_end && tag != detail_tag::new_page) {
      is_corrupt_ = !process_.take_detail(details_) || is_corrupt_;
      return;
    }
    track_of(low_half(details_[0])).take_hidden_end(tag == detail_tag::new_page, details_[2] != 0);
  }

  void read_hidden(open_track& open) {
    const std::optional<saved_event> hidden = process_.hidden_event(details_);
    is_corrupt_ = is_corrupt_ || !hidden;
    if (hidden) open.add_hidden(*hidden);
  }

  void read_event(text bytes) {
    const event_message fields(bytes, is_corrupt_);
    const uint64_t uuid =
        fields.has(event_field::track_uuid) ? fields.number_at(event_field::track_uuid) : default_uuid_;
    const uint64_t type = fields.number_at(event_field::type);
    if (type == event_type::counter) return read_counter(fields, uuid);
    open_track* const open = track_with(uuid);
    if (open == nullptr) return read_async_end(fields, bytes, uuid);
    if (type == event_type::end) return read_end(fields, bytes, *open);
    if (type == event_type::none) return read_arrow_end(fields, *open);
    if (fields.text_at(event_field::category) == "tickline" && read_own_instant(fields, bytes, *open)) return;
    saved_event added;
    added.place_by_time(now_ns_, now_ns_);
    const text name = find_site(fields, added);
    added.kind = type == event_type::begin ? process_.sites[added.site_id].kind : record_kind::instant;
    pack_arguments(added, fields, bytes, name);
    type == event_type::begin ? open->begin(added) : open->add_mark(added);
  }

  /// Returns the name that the event is shown under.
  text find_site(const event_message& fields, saved_event& target) {
    perfetto_texts::interned_text* const named =
        fields.has(event_field::name_iid)
            ? &texts_.interned(interned_field::names, fields.number_at(event_field::name_iid))
            : nullptr;
    const text name = named != nullptr ? text(named->value) : fields.text_at(event_field::name);
    target.site_id = process_.declared_site(own_details_[0]);
    if (named != nullptr && target.site_id != 0) named->site_id = target.site_id;
    if (named != nullptr) target.site_id = named->site_id;
    if (target.site_id == 0) target.site_id = process_.site_named(name, category_in(fields));
    return name;
  }

  text category_in(const event_message& fields) {
    if (!fields.has(event_field::category_iid) && !fields.has(event_field::category)) return cpu_category::name;
    return texts_.text_in(fields, interned_field::categories, event_field::category_iid, event_field::category);
  }

  void read_end(const event_message& fields, text bytes, open_track& open) {
    counted_track::open_span* const found = open.find_ending();
    if (found == nullptr) return;
    counted_track::open_span& span = *found;
    span.event.end_ns = larger(span.event.begin_ns, now_ns_);
    // A span that was open at the end of a batch has had only its name.
    if (fields.has(event_field::annotation) || !own_details_.numbers.empty()) {
      text name = process_.sites[span.event.site_id].name;
      find_own_name({span.arguments, {}}, name);
      pack_arguments(span.event, fields, bytes, name);
      span.arguments = view_of(span.event.arguments);
    }
    open.end();
  }

  void read_counter(const event_message& fields, uint64_t uuid) {
    const auto name = counters_.find(uuid);
    open_track* const open = track_with(default_uuid_);
    is_corrupt_ = is_corrupt_ || name == counters_.end() || open == nullptr;
    if (name == counters_.end() || open == nullptr) return;
    saved_event mark;
    mark.place_by_time(now_ns_, now_ns_);
    mark.kind = record_kind::counter;
    mark.value = {value_type::double_precision, fields.number_at(event_field::double_counter_value)};
    mark.site_id = process_.declared_site(own_details_[0]);
    if (mark.site_id == 0) mark.site_id = process_.site_named(name->second, cpu_category::name);
    pack_arguments(mark, fields, {}, name->second);
    open->add_mark(mark);
  }

  void read_arrow_end(const event_message& fields, open_track& open) {
    const small_message legacy(fields.text_at(event_field::legacy), is_corrupt_);
    const auto what = legacy.number_at(legacy_field::phase) == 's' ? flow_point::role::start : flow_point::role::end;
    const uint64_t ns = now_ns_ + (legacy.number_at(legacy_field::bind_to_enclosing) != 0 ? 0 : 1);
    process_.add_flow_point(legacy.number_at(legacy_field::unscoped_id), {what, open.track.id, ns});
  }

  void read_async_end(const event_message& fields, text bytes, uint64_t uuid) {
    const bool is_start = fields.number_at(event_field::type) == event_type::begin;
    link_place end{0, now_ns_, 0, 0, 0, false};
    bool unfinished = false;
    if (is_start) {
      const text name = texts_.text_in(fields, interned_field::names, event_field::name_iid, event_field::name);
      end.site_id = process_.site_named(name, category_in(fields));
    }
    texts_.for_each_annotation(bytes, [&](const argument& next, text /*bytes*/) {
      if (next.key == "id") std::from_chars(next.string.after(2).begin(), next.string.end(), end.id, 16);
      unfinished = unfinished || next.key == "unfinished";
    });
    process_.add_async_end(uuid, is_start, end, unfinished);
  }

  bool read_own_instant(const event_message& fields, text bytes, open_track& open) {
    const bool is_loss = fields.text_at(event_field::name) == "tickline: events lost";
    if (!is_loss && fields.text_at(event_field::name) != "tickline: notes") return false;
    has_ending_ = has_ending_ || !is_loss;
    texts_.for_each_annotation(bytes, [&](const argument& next, text /*bytes*/) {
      if (is_loss)
        return process_.add_loss(!fields.has(event_field::track_uuid) ? &open.track : nullptr, next.bits, now_ns_);
      process_.set_note(
          next.key, next.type == value_type::string ? std::string(view_of(next.string)) : std::to_string(next.bits));
    });
    return true;
  }

  void pack_arguments(saved_event& target, const event_message& fields, text bytes, text name) {
    is_corrupt_ = !packer_.start(process_, target, own_details_, name) || is_corrupt_;
    texts_.for_each_annotation(
        fields.has(event_field::annotation) ? bytes : text(), [&](const argument& next, text annotation) {
          is_range(next.type) ? texts_.add_range(packer_, next.key, annotation) : packer_.add(next);
        });
    packer_.finish();
  }

  saved_process& process_;
  argument_packer& packer_;
  bool& is_corrupt_;
  perfetto_texts texts_{process_.store, is_corrupt_};
  uint64_t now_ns_ = saved_zero_ns;
  uint64_t default_uuid_ = 0;
  bool has_ending_ = false;
  std::map<uint32_t, open_track> tracks_;
  std::unordered_map<uint64_t, uint32_t> deep_tracks_;
  std::unordered_map<uint64_t, std::string> counters_;
  saved_detail details_;
  saved_detail own_details_;
};

class file_reader {
 public:
  file_reader(byte_source& source, saved_file& file) noexcept : source_(source), file_(file) {}

  void read() {
    std::string window;
    for (size_t kept = 0;;) {
      window.resize(kept + packet_limit / 4);
      const size_t count = source_.read(window.data() + kept, window.size() - kept);
      text rest(window.data(), kept + count);
      if (!read_packets(rest)) return;
      file_.outcome.cut_short = count == 0 && rest.size != 0;
      if (count == 0) return;
      kept = rest.size;
      window.erase(0, static_cast<size_t>(rest.data - window.data()));
    }
  }

  void finish() {
    for (auto& [id, sequence] : sequences_) finish(*sequence);
  }

 private:
  void finish(sequence_reader& sequence) { file_.outcome.cut_short = !sequence.finish() || file_.outcome.cut_short; }

  /// Leaves what is no whole packet yet. Fails where packets can no longer be told apart.
  bool read_packets(text& rest) {
    while (rest.size != 0) {
      text packet = rest.after(1);
      uint64_t size = 0;
      const bool has_size = take_varint(packet, size);
      if (rest.data[0] != '\x0A' || (has_size ? size > packet_limit : packet.size >= 10)) {
        note_corruption();
        return false;
      }
      if (!has_size || size > packet.size) break;
      read_packet(packet.first(size));
      if (std::exchange(is_corrupt_, false)) note_corruption();
      offset_ += rest.size - packet.after(size).size;
      rest = packet.after(size);
    }
    return true;
  }

  void read_packet(text bytes) {
    const packet_message packet(bytes, is_corrupt_);
    const uint64_t id = packet.number_at(packet_field::sequence_id);
    auto sequence = sequences_.find(id);
    if (packet.number_at(packet_field::sequence_flags) == 1 && packet.has(packet_field::clock_snapshot)) {
      if (sequence != sequences_.end()) finish(*sequence->second);
      file_.processes.push_back(std::make_unique<saved_process>(file_.store, 0));
      sequence =
          sequences_
              .insert_or_assign(id, std::make_unique<sequence_reader>(*file_.processes.back(), packer_, is_corrupt_))
              .first;
    }
    if (sequence == sequences_.end()) return file_.outcome.note("it has packets that Tickline did not write");
    sequence->second->read(packet, bytes);
  }

  void note_corruption() { file_.outcome.note("the packet at byte " + std::to_string(offset_) + " is corrupt"); }

  byte_source& source_;
  saved_file& file_;
  std::map<uint64_t, std::unique_ptr<sequence_reader>> sequences_;
  argument_packer packer_;
  uint64_t offset_ = 0;
  bool is_corrupt_ = false;
};

}  // namespace

void read_perfetto(byte_source& source, saved_file& file) {
  file_reader reader(source, file);
  try {
    reader.read();
  } catch (const past_limit& limit) {
    source.fail(limit.what());
  }
  reader.finish();
}

}  // namespace tickline::command
