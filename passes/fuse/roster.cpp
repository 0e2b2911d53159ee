#include "passes/fuse/roster.h"

#include <utility>

namespace faltung {

int Roster::open(Phase phase, NodeId component, const Shape& lines) {
  entries_.push_back({{phase, {lines, std::vector<bool>(lines.size())}, {}}});
  entries_.back().component = component;
  return *open_[phase].insert(static_cast<int>(entries_.size()) - 1).first;
}

int Roster::join_or_open(Phase phase, NodeId component, const Shape& lines, int64_t reduction) {
  constexpr int most_members = 8;
  for (const int group : open_[phase]) {
    const Entry& entry = entries_[group];
    const bool alike = entry.component == component && entry.reduction == reduction &&
                       (reduction > 0 || entry.fragments == 0) && entry.space.spread() == lines;
    if (alike && entry.space.extents == lines && !entry.space.loop &&
        entry.fragments + std::ssize(entry.sinks) < most_members)
      return group;
  }
  const int group = open(phase, component, lines);
  entries_[group].reduction = reduction;
  return group;
}

int Roster::find(int group) const {
  while (entries_[group].merged_into >= 0) group = entries_[group].merged_into;
  return group;
}

void Roster::merge(int into, int group) {
  Entry& kept = (*this)[into];
  Entry& gone = (*this)[group];
  open_[gone.phase].erase(find(group));
  kept.sinks.insert(kept.sinks.end(), gone.sinks.begin(), gone.sinks.end());
  kept.fragments += gone.fragments;
  kept.carried_bytes += gone.carried_bytes;
  if (kept.reduction != gone.reduction) kept.reduction = 0;
  gone.sinks.clear();
  gone.merged_into = find(into);
}

bool Roster::may_follow(int group, int order) const {
  const int own = entries_[find(group)].order;
  return own < 0 || own > order;
}

int Roster::seal(int group) {
  Entry& entry = (*this)[group];
  if (entry.order < 0) {
    entry.order = next_order_++;
    open_[entry.phase].erase(find(group));
    sealed_[entry.phase].emplace(entry.component, kernel::Statement{find(group)});
  }
  return entry.order;
}

int Roster::close_loop(Phase body, Phase around, NodeId component, Count count, int until) {
  std::vector<kernel::Statement> statements = take_statements(body);
  sealed_[around].emplace(component, kernel::Statement{-1, count, std::move(statements), until});
  return next_order_++;
}

std::vector<kernel::Statement> Roster::take_statements(Phase phase) {
  while (!open_[phase].empty()) seal(*open_[phase].begin());
  std::vector<kernel::Statement> statements;
  for (auto& [component, statement] : std::exchange(sealed_[phase], {})) statements.push_back(std::move(statement));
  return statements;
}

void Roster::finish(Grouping& grouping) && {
  grouping.sequence.setup = take_statements({.setup = true});
  grouping.sequence.run = take_statements({.setup = false});
  for (Grouping::Home& home : grouping.homes) {
    if (home.group >= 0) home.group = find(home.group);
  }
  grouping.groups.assign(entries_.begin(), entries_.end());
}

}  // namespace faltung
