// Adds one table of spans to another. The one that is added has no invocations, loops or devices.
#pragma once

#include <functional>
#include <tickline/report/span_totals.hpp>
#include <vector>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

class totals_merger {
 public:
  using id_map = std::function<uint32_t(uint32_t)>;

  /// The maps give the sum's id for a site or a group of the part. Returns the sum's id for each of the part's rows.
  static std::vector<uint32_t> add(span_totals& sum, const span_totals& part, const id_map& site_for,
                                   const id_map& group_for) {
    std::vector<uint32_t> rows(part.names.end());
    for (uint32_t id = 0; id < rows.size(); ++id) {
      sum.group = group_for(part.name_at(id).group);
      rows[id] = id > span_totals::root ? find_row(sum, part, id, site_for) : id;
      add_row(sum, rows[id], part, part.name_at(id));
    }
    sum.group = 0;
    std::vector<uint32_t> paths(part.paths.table.end());
    for (uint32_t id = span_totals::root; id < paths.size(); ++id) {
      const path_totals& given = part.path_at(id);
      paths[id] =
          id == span_totals::root ? id : sum.paths.child(paths[given.key.first_key], rows[given.key.second_key]);
      sum.path_at(paths[id]).sums.add(given.sums);
      sum.path_at(paths[id]).missing_ns += given.missing_ns;
    }
    for (uint32_t id = 1; id < part.durations.end(); ++id) {
      const auto& given = part.durations.at<duration_count>(id);
      const uint32_t row = rows[given.key.first_key];
      const uint32_t seen = sum.durations.find(row, given.key.second_key);
      sum.durations.at<duration_count>(seen != 0 ? seen : sum.add_duration(row, given.key.second_key)).count +=
          given.count;
    }
    sum.coarse_durations = sum.coarse_durations || part.coarse_durations;
    sum.too_many_metrics = sum.too_many_metrics || part.too_many_metrics;
    return rows;
  }

  /// The row to which span_totals::add_loops() will add that total.
  static uint32_t row_of(span_totals& sum, const loop_total& total) {
    sum.group = total.group;
    return sum.find_name(total.site_id, is_pass(total.kind), nullptr, total.name_hash);
  }

 private:
  /// As a span from each of the row's sites would find it.
  static uint32_t find_row(span_totals& sum, const span_totals& part, uint32_t id, const id_map& site_for) {
    const name_totals& given = part.name_at(id);
    text name;
    text category;
    part.read_name(id, name, category);
    uint32_t row = 0;
    for (const uint32_t site : given.site_ids) {
      if (site != 0) row = sum.find_name(site_for(site), given.loop, &name, 0);
    }
    if (given.site_ids[0] != 0) return row;
    row = sum.find_row(hash_of(name), hash_of(category) - (given.loop ? 1 : 0));
    if (row != 0 && !std::exchange(sum.name_at(row).named, true)) sum.set_name(row, name, category);
    return row;
  }

  static void add_row(span_totals& sum, uint32_t row, const span_totals& part, const name_totals& given) {
    name_totals& own = sum.name_at(row);
    own.sums.add(given.sums);
    own.every_call_ns += given.every_call_ns;
    own.least_ns = larger(own.least_ns, given.least_ns);
    own.most_ns = larger(own.most_ns, given.most_ns);
    own.unfinished += given.unfinished;
    own.rounded = own.rounded || given.rounded;
    for (uint32_t index = 0; index < part.metric_count; ++index) {
      const bool is_missing = (given.missing_metrics >> index & 1U) != 0;
      if (is_missing || (given.measured_metrics >> index & 1U) != 0)
        sum.add_metric(own, part.metric_names[index], given.metrics[index], is_missing);
    }
  }
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
