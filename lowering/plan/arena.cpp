#include "lowering/plan/arena.h"

#include <algorithm>
#include <map>
#include <utility>

namespace tirc::lowering {
namespace {

struct Life {
  BufferId buffer;
  size_t first;  // Steps, both inclusive.
  size_t last;
  int64_t size = 0;  // Typical.
  int64_t offset = 0;

  bool overlaps(const Life& other) const { return first <= other.last && other.first <= last; }
};

// Packs the buffers at their typical sizes, largest first, each in the lowest gap. Only the order
// that results is kept.
std::vector<Stage::Slot> pack(std::vector<Life> lives) {
  std::stable_sort(lives.begin(), lives.end(),
                   [](const Life& a, const Life& b) { return a.size > b.size; });
  std::vector<Life> placed;  // By offset.
  for (Life& life : lives) {
    for (const Life& other : placed) {
      if (!other.overlaps(life)) continue;
      if (other.offset >= life.offset + life.size) break;
      life.offset = std::max(life.offset, other.offset + other.size);
    }
    const auto lower = [](const Life& a, const Life& b) { return a.offset < b.offset; };
    placed.insert(std::upper_bound(placed.begin(), placed.end(), life, lower), life);
  }
  std::vector<Stage::Slot> slots;
  for (size_t i = 0; i < placed.size(); ++i) {
    Stage::Slot& slot = slots.emplace_back(Stage::Slot{placed[i].buffer});
    std::vector<const Life*> above;  // A buffer under one of these needs no mention.
    for (size_t j = i; j-- > 0;) {
      if (!placed[j].overlaps(placed[i])) continue;
      const auto covers = [&](const Life* life) { return life->overlaps(placed[j]); };
      if (std::none_of(above.begin(), above.end(), covers)) slot.below.push_back(placed[j].buffer);
      above.push_back(&placed[j]);
    }
  }
  return slots;
}

}  // namespace

void note_buffers(const Step& step, const std::function<void(BufferId)>& note) {
  const auto note_inner = [&](const Steps& steps) {
    for (const Step& inner : steps) note_buffers(inner, note);
  };
  if (const Access* access = access_of(step)) {
    for (const BufferId buffer : access->reads) note(buffer);
    for (const BufferId buffer : access->writes) note(buffer);
  } else if (const auto* read = std::get_if<ReadSymbol>(&step.action)) {
    note(read->place.buffer);
  } else if (const auto* assign = std::get_if<Assign>(&step.action)) {
    for (const auto& [variable, heap] : assign->variables) {
      note(variable);
      note(heap);
    }
  } else if (const auto* branch = std::get_if<Branch>(&step.action)) {
    note_inner(branch->then);
    note_inner(branch->otherwise);
  } else if (const auto* repeat = std::get_if<Repeat>(&step.action)) {
    note_inner(repeat->body);
  } else if (const auto* run = std::get_if<ForSamples>(&step.action)) {
    note_inner(run->body);
  }
}

void place_buffers(Steps& steps, std::vector<Buffer>& buffers, const std::vector<BufferId>& own,
                   const Estimator& estimate) {
  std::map<BufferId, Life> lives;
  std::vector<size_t> stage_of(steps.size());
  for (size_t i = 0; i < steps.size(); ++i) {
    stage_of[i] = std::holds_alternative<Stage>(steps[i].action) ? i : stage_of[i - 1];
    note_buffers(steps[i], [&](BufferId buffer) {
      lives.try_emplace(buffer, Life{buffer, i, i}).first->second.last = i;
    });
  }

  std::vector<Steps> before(steps.size() + 1);
  std::map<size_t, std::vector<Life>> arenas;
  for (const BufferId id : own) {
    Buffer& buffer = buffers[id];
    if (std::exchange(buffer.managed, true)) continue;
    const auto found = lives.find(id);
    if (found == lives.end()) {
      if (buffer.kind == Buffer::output) before.back().push_back({Acquire{id}});
      continue;
    }
    Life life = found->second;
    if (buffer.kind == Buffer::output || buffer.kind == Buffer::heap) {
      before[life.first].push_back({Acquire{id}});
    } else if (buffer.kind == Buffer::single) {
      before[life.first].push_back({Acquire{id}});
      before[life.last + 1].push_back({Release{id}});
    } else if (buffer.kind == Buffer::variable) {
      before[life.last + 1].push_back({Release{id}});
    } else if (buffer.kind == Buffer::arena) {
      life.size = estimate(size_bytes(buffer.type));
      arenas[stage_of[life.first]].push_back(life);
    }
  }

  for (const auto& [step, arena] : arenas) {
    auto& stage = std::get<Stage>(steps[step].action);
    stage.slots = pack(arena);
    stage.block = static_cast<BufferId>(buffers.size());
    buffers.push_back({.kind = Buffer::block, .managed = true});
    size_t last = 0;
    for (const Life& life : arena) last = std::max(last, life.last);
    before[last + 1].push_back({Release{stage.block}});
  }

  Steps merged;
  for (size_t i = 0; i <= steps.size(); ++i) {
    std::move(before[i].begin(), before[i].end(), std::back_inserter(merged));
    if (i < steps.size()) merged.push_back(std::move(steps[i]));
  }
  steps = std::move(merged);
}

}  // namespace tirc::lowering
