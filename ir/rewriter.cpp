#include "ir/rewriter.h"

#include "ir/assembler.h"
#include "ir/error.h"
#include "ir/ops/control.h"
#include "ir/ops/creation.h"
#include "ir/ops/movement.h"
#include "ir/ops/scatter.h"
#include "ir/walk.h"

namespace tirc {

struct Rewriter::State {
  const Rule& rule;
  const Resolve& resolve;
  Values values;  // By the old value's id.
  Builder builder;
  Assembler& assembler = Assembler::of(builder);
  DimMap replaced;
  DimMap substituted;  // `replaced`, and what follows from it.

  Values rewrite(Rewriter& rewriter, const Block& block) {
    for (const Node* node : block.nodes) {
      assembler.origin = node->origin;
      try {
        const std::optional<Values> results = rule(rewriter, *node);
        assign(node->results, results ? *results : rewriter.copy(*node));
      } catch (const Error& error) {
        throw error.at(to_string(node->origin));
      }
    }
    return rewriter.mapped(block.results);
  }

  void assign(const Values& old, const Values& fresh) {
    for (size_t i = 0; i < old.size(); ++i) values[old[i].id()] = fresh.at(i);
  }

  // A rewrite may lose the proof that a size is the declared one. A reshape states it again.
  Values conform(Values given, size_t skipped, const Dims& binds, const Types& declared) {
    const Types actual = types_of({given.begin() + skipped, given.end()});
    const Types expected = expected_types(binds, declared, actual);
    for (size_t i = 0; i < expected.size(); ++i) {
      if (actual[i] == expected[i]) continue;
      Value& value = given[skipped + i];
      const Value reshaped = builder.call(Reshape{expected[i].shape}, {value});
      // A size that data decides could mean -1 to a reshape, and then only a copy states it.
      const UpdateSlice fill{Dims(value.rank(), 0), Dims(value.rank(), 1)};
      value =
          reshaped.type() == expected[i]
              ? reshaped
              : builder.call(fill, {builder.call(Zeros{expected[i].shape, value.dtype()}), value});
    }
    return given;
  }

  static Types declared_types(Rewriter& rewriter, const Node& old) {
    Types types = types_of(old.results);
    for (TensorType& type : types) type.shape = rewriter.mapped(type.shape);
    return types;
  }

  Values copy_if(Rewriter& rewriter, const Node& old) {
    const Value condition = rewriter.mapped(old.operands[0]);
    Types declared = declared_types(rewriter, old);
    std::vector<Block> regions;
    std::vector<DimMap> sizes;
    for (const Block& region : old.regions) {
      regions.push_back(assembler.region({}, [&](const Values&) {
        return conform(rewrite(rewriter, region), 0, old.binds, declared);
      }));
      sizes.push_back(match_binds(old.binds, declared, types_of(regions.back().results)));
    }
    Dims binds;
    for (Dim symbol : old.binds) {
      if (sizes[0].at(symbol) == sizes[1].at(symbol)) {
        rewriter.replace(symbol, sizes[0].at(symbol));
      } else {
        binds.push_back(symbol);
      }
    }
    declared = declared_types(rewriter, old);
    return assembler.control(old.op, {condition}, std::move(regions), declared, binds);
  }

  Values copy_while(Rewriter& rewriter, const Node& old) {
    const Types declared = declared_types(rewriter, old);
    const Values operands = conform(rewriter.mapped(old.operands), 1, old.binds, declared);
    Block body = assembler.region(declared, [&](const Values& params) {
      assign(old.regions[0].params, params);
      return conform(rewrite(rewriter, old.regions[0]), 1, old.binds, declared);
    });
    return assembler.control(old.op, operands, {std::move(body)}, declared, old.binds);
  }
};

Function Rewriter::run(const Function& function, const Rule& rule, const Resolve& resolve) {
  State state{rule, resolve, Values(function.value_count)};
  state.assembler.symbol_count = function.symbol_count;
  for (Value param : function.body.params) {
    state.values[param.id()] = state.builder.param(param.name(), param.type());
  }
  Rewriter rewriter(state);
  return state.builder.finish(state.rewrite(rewriter, function.body), function.outputs);
}

Builder& Rewriter::builder() { return state_.builder; }

Value Rewriter::mapped(Value old) {
  const Value value = state_.values.at(old.id());
  return value ? value : state_.resolve(*this, old);
}

Values Rewriter::mapped(const Values& old) {
  Values values;
  values.reserve(old.size());
  for (Value value : old) values.push_back(mapped(value));
  return values;
}

Dim Rewriter::mapped(Dim old) {
  return state_.replaced.empty() ? old : substitute(old, state_.substituted);
}

Dims Rewriter::mapped(const Dims& old) {
  Dims dims = old;
  for (Dim& dim : dims) dim = mapped(dim);
  return dims;
}

Op Rewriter::mapped(const Op& old) {
  return state_.replaced.empty() ? old : old.with_dims([&](Dim dim) { return mapped(dim); });
}

void Rewriter::replace(Dim old_symbol, Dim value) {
  state_.replaced[old_symbol] = value;
  // Expressions of the symbol are remembered only if it has been met already.
  if (!state_.substituted.emplace(old_symbol, value).second) state_.substituted = state_.replaced;
}

Op Rewriter::refined(const Node& old, Dims& binds) {
  const std::vector<Dims> attrs = old.binds.empty() ? std::vector<Dims>{} : read_attrs(old.op);
  for (size_t i = 0; i < attrs.size(); ++i) {
    const Value source = mapped(old.operands[old.operands.size() - attrs.size() + i]);
    for (size_t k = 0; k < attrs[i].size(); ++k) {
      if (!is_bound_by(old.binds, attrs[i][k])) continue;
      if (source.contents() && (*source.contents())[k]) {
        replace(attrs[i][k], *(*source.contents())[k]);
      } else {
        binds.push_back(attrs[i][k]);
      }
    }
  }
  return mapped(old.op);
}

Values Rewriter::copy(const Node& old) {
  if (old.as<If>()) return state_.copy_if(*this, old);
  if (old.as<While>()) return state_.copy_while(*this, old);
  Dims binds;
  const Op op = refined(old, binds);
  return state_.assembler.call(op, mapped(old.operands), old.dynamic, std::move(binds));
}

Values Rewriter::inline_region(const Node& old, const Block& region) {
  Values results = state_.rewrite(*this, region);
  state_.assembler.origin = old.origin;
  for (const auto& [symbol, size] :
       match_binds(old.binds, types_of(old.results), types_of(results))) {
    replace(symbol, size);
  }
  return results;
}

int64_t Rewriter::block_id() const { return state_.assembler.block_id(); }
bool Rewriter::is_open(int64_t block_id) const { return state_.assembler.is_open(block_id); }

}  // namespace tirc
