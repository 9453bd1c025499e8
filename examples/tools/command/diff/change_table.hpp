// The columns of a diff.
#pragma once

#include <algorithm>

#include "report/tables.hpp"
#include "verdict.hpp"

namespace tickline::command {

using row_test = std::function<bool(const compared_row&)>;

/// Builds a table of some of the rows.
class change_table {
  using role = table_column::role;

 public:
  change_table(const comparison& compared, const std::string& title, const row_test& belongs, size_t limit)
      : compared_(compared), rows_(std::make_shared<std::vector<const compared_row*>>()) {
    for (const compared_row& row : compared.rows) {
      if (belongs(row)) rows_->push_back(&row);
    }
    made_ = {"spans", title, smaller(rows_->size(), limit)};
    made_.left_out = rows_->size() - made_.row_count;
  }

  table shown(const std::vector<std::string>& keys, bool on_both_sides) {
    add_names(keys);
    const table_column category = made_.columns[1];
    made_.columns.erase(made_.columns.begin() + 1);
    const size_t first_figure = made_.columns.size();
    if (on_both_sides) add_verdict();
    add_sides("self", &compared_row::own_self, unit::ns, 0);
    if (on_both_sides) add_change("self", "change", &compared_row::own_self, 0);
    for (size_t index = first_figure; index < made_.columns.size(); ++index) made_.columns[index].always_shown = true;
    add_share();
    if (on_both_sides) add_change("total", "in total", &compared_row::total, 4);
    if (on_both_sides) add_change("p50", "in p50", &compared_row::p50, 3);
    if (on_both_sides) add_change("p99", "in p99", &compared_row::p99, 1);
    add_states(true);
    add_sides("count", &compared_row::count, unit::plain, 4);
    made_.columns.push_back(category);
    return made_;
  }

  table stored(const std::vector<std::string>& keys) {
    add_names(keys);
    add_verdict();
    add_sides("count", &compared_row::count, unit::plain, 0);
    for (const auto& [name, figure] : {std::pair("total", &compared_row::total),
                                       {"self", &compared_row::self},
                                       {"p50", &compared_row::p50},
                                       {"p99", &compared_row::p99}}) {
      add_sides(name, figure, unit::ns, 0);
      add_change(name, "", figure, 0);
      add({std::string(name) + "_p", "", {}}, [time = figure](const compared_row& row) {
        const std::optional<change_test>& test = (row.*time).test;
        return test ? cell::of(whole_of(1000 * test->chance()), unit::thousandths) : cell();
      });
    }
    add_states(false);
    add_share();
    if (std::any_of(rows_->begin(), rows_->end(), [](const compared_row* row) { return row->on_device; }))
      add({"on_device", "", {}}, [](const compared_row& row) { return cell::of(row.on_device ? 1 : 0, unit::plain); });
    return made_;
  }

 private:
  static bool lacks(const compared_row& row, measured compared_row::*figure) { return !(row.*figure).is_known; }

  void add(table_column described, const std::function<cell(const compared_row&)>& cell_of) {
    described.cell_at = [rows = rows_, cell_of](size_t row) { return cell_of(*(*rows)[row]); };
    made_.columns.push_back(std::move(described));
  }

  void add_sides(const std::string& name, measured compared_row::*figure, unit measure, int need) {
    const std::string key = name + (measure == unit::ns ? "_ns" : "");
    add({"old_" + key, "old " + name, {}, role::figure, need}, [=](const compared_row& row) {
      return lacks(row, figure) ? cell() : cell::of(whole_of((row.*figure).before), measure);
    });
    add({"new_" + key, "new " + name, {}, role::figure, need}, [=](const compared_row& row) {
      return lacks(row, figure) ? cell() : cell::of(whole_of((row.*figure).after), measure);
    });
  }

  void add_change(const std::string& name, const std::string& heading, measured compared_row::*figure, int need) {
    add({name + "_change_percent", heading, {}, role::figure, need}, [=](const compared_row& row) {
      return lacks(row, figure) ? cell() : cell::of_percent((row.*figure).percent(), true);
    });
  }

  /// A reader gets those states that take a noticeable part of a row, if any but running does.
  void add_states(bool for_reader) {
    const auto is_wanted = [&](measured compared_row::*state) {
      return std::any_of(rows_->begin(), rows_->end(), [&](const compared_row* row) {
        const measured& time = row->*state;
        return time.is_known &&
               (!for_reader || (compared_.matters(*row, row->self) &&
                                larger(time.before, time.after) > larger(row->self.before, row->self.after) / 20));
      });
    };
    if (!is_wanted(&compared_row::runnable) && !is_wanted(&compared_row::sleeping)) return;
    for (const auto& [name, state] : {std::pair("running", &compared_row::running),
                                      {"runnable", &compared_row::runnable},
                                      {"sleeping", &compared_row::sleeping}}) {
      if (is_wanted(state)) add_sides(name, state, unit::ns, 3);
    }
  }

  void add_share() {
    add({"share_of_change_percent", "share of change", {}, role::figure, 2},
        [&compared = compared_](const compared_row& row) { return cell::of_percent(compared.share_of_change(row)); });
  }

  void add_verdict() {
    add({"verdict", "verdict", {}, role::words},
        [&compared = compared_](const compared_row& row) { return verdict_on(row, compared); });
  }

  void add_names(const std::vector<std::string>& keys) {
    std::vector<std::string> own_columns = {"verdict", "old_count", "new_count", "share_of_change_percent"};
    for (const std::string time : {"total", "self", "p50", "p99"})
      own_columns.insert(own_columns.end(),
                         {"old_" + time + "_ns", "new_" + time + "_ns", time + "_change_percent", time + "_p"});
    add({"name", "name", {}, role::name}, [](const compared_row& row) { return cell::of_text(row.name); });
    add({"category", "category", {}, role::words, 5},
        [](const compared_row& row) { return cell::of_text(row.category); });
    for (size_t index = 0; index < keys.size(); ++index) {
      add({column_for_key(keys[index], own_columns), keys[index], {}, role::words},
          [index, key = keys[index]](const compared_row& row) { return cell::of_value(key, row.values[index]); });
    }
  }

  const comparison& compared_;
  std::shared_ptr<std::vector<const compared_row*>> rows_;
  table made_;
};

}  // namespace tickline::command
