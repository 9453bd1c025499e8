#include "renaming.hpp"

#include <re2/re2.h>

#include "saved/producers.hpp"
#include "saved/saved_arguments.hpp"

namespace tickline::command {
namespace {

/// Most names are a site's, and are changed once in a copy of its table.
class renaming_sink final : public sink_filter {
 public:
  renaming_sink(event_sink& next, const name_rules& rules) noexcept : sink_filter(next), rules_(rules) {}

  void begin_batch(const batch_facts& batch) noexcept override { sink_filter::begin_batch(with_new_names(batch)); }
  void end_batch(const batch_facts& batch) noexcept override { sink_filter::end_batch(with_new_names(batch)); }

 private:
  batch_facts with_new_names(batch_facts batch) {
    if (const uint32_t count = batch.sites.end(); count > site_names_.size()) {
      std::vector<site_facts> sites(count);
      for (uint32_t id = 0; id < count; ++id) {
        sites[id] = batch.sites.find(id);
        if (id == site_names_.size())
          site_names_.push_back(sites[id].name.size != 0 ? rules_.apply(sites[id].name) : "");
        sites[id].named_by_function = sites[id].named_by_function && sites[id].name == site_names_[id];
        sites[id].name = site_names_[id];
      }
      sites_ = site_table_copy(sites);
    }
    batch.sites = sites_.names();
    return batch;
  }

  const event* filter_event(const event& given) noexcept override {
    text name;
    if (given.arguments.empty() || !find_own_name(given.arguments, name)) return &given;
    if (!rules_.has_rules() && !may_have_changing_parts(name)) return &given;
    const std::string new_name = rules_.apply(name);
    if (name == new_name) return &given;
    arguments_.clear();
    arguments_.add({value_type::name, {}, new_name, 0});
    arguments_.add_each(given.arguments, [](const argument& next) { return next.type != value_type::name; });
    changed_ = given;
    changed_.arguments = {arguments_.bytes(), {}};
    return &changed_;
  }

  const name_rules& rules_;
  std::deque<std::string> site_names_;  // By id.
  site_table_copy sites_;
  saved_arguments arguments_;
};

}  // namespace

name_rules::name_rules(const std::vector<std::string>& rules, bool merges_changing_names)
    : merges_changing_names_(merges_changing_names) {
  for (const std::string& given : rules) {
    const size_t equals = given.rfind('=');
    if (equals == std::string::npos || equals == 0)
      throw std::runtime_error("--rename takes PATTERN=NAME, such as 'request \\d+=request'; not " + given);
    rule added{std::make_unique<RE2>(given.substr(0, equals), RE2::Quiet), given.substr(equals + 1)};
    std::string mistake = added.pattern->error();
    if (!added.pattern->ok() || !added.pattern->CheckRewriteString(added.name, &mistake))
      throw std::runtime_error(std::string("--rename can't use ").append(given).append(": ").append(mistake));
    rules_.push_back(std::move(added));
  }
}

name_rules::~name_rules() = default;

std::string name_rules::apply(text name) const {
  const std::string given(view_of(name));
  for (const rule& each : rules_) {
    std::string changed = given;
    if (each.name.empty() ? RE2::GlobalReplace(&changed, *each.pattern, "") != 0
                          : RE2::Extract(given, *each.pattern, each.name, &changed))
      return cut_to(text_limit, changed);
  }
  return merges_changing_names_ && may_have_changing_parts(name) ? without_changing_parts(given) : given;
}

std::unique_ptr<sink_filter> renamed_trace::make_filter(event_sink& next, const filtered_process& /*process*/) {
  return std::make_unique<renaming_sink>(next, rules_);
}

}  // namespace tickline::command
