// What a report and a diff say of devices beyond their spans' times: what limits a shader, why a queue was idle, how
// much memory was allocated and how long pipelines took to compile.
#pragma once

#include "tables.hpp"

namespace tickline::command {

class row_table;

bool is_shader_column(const std::string& key);
/// The columns for which some row has a figure.
void add_shader_columns(row_table& target, const ceilings& peak);
/// Of those rows that have any such figure.
table shader_table(const findings& found, const row_choice& choice);
table idle_table(const findings& found);

/// Says which of the times are estimates, and what the timestamps cost.
void add_device_notes(findings& found);
std::vector<std::string> describe_resources(const device_resources& used);
/// Each begins with a comma.
std::string resource_json_members(const device_resources& used);

uint64_t median_of(const std::vector<uint64_t>& values);
/// Fills `made`, whose columns have no cells yet.
table table_of(table made, const std::vector<std::vector<cell>>& rows);

}  // namespace tickline::command
