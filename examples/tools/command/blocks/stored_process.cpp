#include "stored_process.hpp"

#include <tickline/functions/demangle.hpp>

namespace tickline::command {

process_outline::process_outline(const stored_process& process, const std::string& shown_path) {
  facts.path = shown_path;
  facts.start = process.start;
  std::vector<site> sites(1);
  std::string body;
  // The closing state says all, so the others are needed only without it.
  for (auto place = process.blocks.rbegin(); place != process.blocks.rend(); ++place) {
    const block_header header = place->source->header_at(place->offset);
    if (header.kind != block_kind::state || !place->source->load(place->offset, header, body)) continue;
    const bool closes = (header.flags & block_header::closes) != 0;
    const bool has_notes = !notes.empty();
    for (entry_reader entry(body); entry.next();) {
      if (entry.tag != entry_tag::note || !has_notes) take(entry, sites);
    }
    if (closes) break;
  }
  if (!process.is_closed && notes.empty()) {
    trace_note& ending = notes.emplace_back();
    set_text(ending.key, "ending");
    set_text(ending.value, "is not known, since its trace is cut short");
  }
  read_costs(notes.data(), notes.size(), facts);
  make_table(sites);
}

void process_outline::take(const entry_reader& entry, std::vector<site>& sites) {
  if (entry.tag == entry_tag::process) {
    facts.process_id = low_half(entry[0]);
    facts.program = entry.text_at(0).substr(0, sizeof(image_header::program) - 1);
  } else if (entry.tag == entry_tag::note && notes.size() < size_t{4} * note_limit) {
    set_text(notes.emplace_back().key, entry.text_at(0));
    set_text(notes.back().value, entry.text_at(1));
  } else if (entry.tag == entry_tag::site && entry[0] < site_limit) {
    sites.resize(larger(sites.size(), static_cast<size_t>(entry[0]) + 1));
    site& found = sites[static_cast<size_t>(entry[0])];
    for (uint32_t index = 0; index < site_texts::count; ++index)
      found.texts[index] = entry.text_at(index).substr(0, site_texts::limit(index));
    found.clock = static_cast<uint8_t>(entry[1]);
    found.named_by_function = entry[2] != 0;
    // A process demangles its functions' names only when it writes a trace itself.
    if (found.texts[1] == "function") found.texts[0] = std::string(view_of(demangled_name(found.texts[0].c_str())));
  }
}

void process_outline::make_table(const std::vector<site>& sites) {
  const auto texts_of = [](const site& each) {
    return site_texts{each.texts[0], each.texts[1], each.texts[2], each.texts[3], each.texts[4]};
  };
  uint32_t text_bytes = 0;
  for (const site& each : sites) text_bytes += texts_of(each).stored_size();
  const uint32_t count = low_half(sites.size());
  memory_.resize((sizeof(image_header) + site_table_bytes(count, text_bytes)) / sizeof memory_[0] + 1);
  image_header& image = *new (memory_.data()) image_header{};
  image.sites = sizeof image;
  image.process_id = facts.process_id;
  image.origin_ns = facts.start.origin_ns;
  image.boot_ahead_ns = facts.start.boot_ahead_ns;
  set_text(image.program, facts.program);
  auto& table = *new (&image + 1) site_table{};
  start_site_table(table, count, text_bytes);
  for (uint32_t id = 1; id < count; ++id)
    add_site(table, texts_of(sites[id]), sites[id].clock, sites[id].named_by_function);
}

}  // namespace tickline::command
