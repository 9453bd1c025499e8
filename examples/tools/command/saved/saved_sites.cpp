#include "saved_sites.hpp"

namespace tickline::command {
namespace {

/// 1.0 wrote no details, and these kinds have a category of their own.
record_kind kind_in_category(text category) noexcept {
  if (category == "invocation") return record_kind::invocation;
  return category == "wait" ? record_kind::wait : record_kind::span;
}

}  // namespace

std::string cut_to(size_t limit, text whole) {
  std::string kept(smaller(limit, whole.size), '\0');
  kept.resize(copy_cut(kept.data(), limit, whole));
  return kept;
}

void saved_sites::declare(uint64_t file_id, const site_facts& site, bool owns_name) {
  uint32_t id = declared_as(file_id);
  if (id == 0) {
    id = add({cut_to(text_limit, site.name), cut_to(key_limit, site.category), cut_to(text_limit, site.source),
              cut_to(text_limit, site.function), static_cast<uint8_t>(site.clock), site.named_by_function});
    by_file_id_[file_id] = id;
  }
  if (owns_name) by_hash_[hash_of_pair(site.name, site.category)] = id;
}

uint32_t saved_sites::declared_as(uint64_t file_id) const {
  const auto known = by_file_id_.find(file_id);
  return known != by_file_id_.end() ? known->second : 0;
}

uint32_t saved_sites::add_named(const site_name& wanted, writer written_by) {
  constexpr size_t text_byte_limit = size_t{32} << 20U;
  constexpr size_t sites_for_categories = 1024;
  if (wanted.name.size != 0 && (sites_.size() > site_limit - sites_for_categories || text_bytes_ > text_byte_limit))
    return find_or_add({{}, wanted.category}, written_by);
  saved_site added{cut_to(text_limit, wanted.name), cut_to(key_limit, wanted.category), {}, {}};
  if (written_by == writer::tickline) added.clock = saved_site::costless_clock;
  if (written_by == writer::tickline_without_details) added.kind = kind_in_category(wanted.category);
  return by_hash_[wanted.hash] = add(std::move(added));
}

uint32_t saved_sites::add(saved_site added) {
  if (sites_.size() == site_limit)
    throw past_limit("a process has more than the limit of 131,071 sites and categories");
  const size_t bytes = added.name.size() + added.category.size() + added.source.size() + added.function.size();
  memory_->charge(sizeof added + bytes);
  text_bytes_ += bytes;
  sites_.push_back(std::move(added));
  return low_half(sites_.size() - 1);
}

site_table_copy::site_table_copy(const std::vector<site_facts>& sites) {
  uint32_t text_bytes = 0;
  for (const site_facts& site : sites) text_bytes += site.stored_size();
  const uint32_t count = low_half(larger<size_t>(sites.size(), 1));
  memory_.resize(site_table_bytes(count, text_bytes) / sizeof(uint64_t) + 1);
  auto& table = *new (memory_.data()) site_table{};
  start_site_table(table, count, text_bytes);
  for (uint32_t id = 1; id < count; ++id)
    add_site(table, sites[id], static_cast<uint8_t>(sites[id].clock), sites[id].named_by_function);
}

}  // namespace tickline::command
