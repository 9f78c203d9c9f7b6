#include "lowering/plan/products/chains.h"

#include <algorithm>
#include <ranges>
#include <unordered_set>

#include "ir/ops/movement.h"
#include "ir/ops/product.h"
#include "lowering/program/view.h"

namespace tirc::lowering {
namespace {

// Narrower rows waste too much of their last tile.
constexpr int64_t least_width = 28;
// Pictures of open size tend to be larger than the estimate.
constexpr int64_t open_size_margin = 2;
// Narrower strips would repeat too much of each other's work.
constexpr int64_t least_strip_width = 80;

class Finder {
 public:
  Finder(const Groups& groups, const Choices& choices, const Caches& caches,
         const Estimator& estimate)
      : groups_(groups),
        choices_(choices),
        estimate_(estimate),
        cache_budget_(caches.second_level_bytes * 25 / 32),
        least_image_bytes_(caches.second_level_bytes * 3 / 8) {}

  // Whether its kernel can make one row of the result at a time, and the rows are wide enough.
  bool can_link(Value root) const {
    const Node* anchor = groups_.anchor(root);
    const auto* conv = anchor != nullptr ? anchor->op.as<Conv2d>() : nullptr;
    if (conv == nullptr || anchor->operands[1].constant() == nullptr ||
        size(root.dim(2)) < least_width)
      return false;
    const Algorithm algorithm = choices_.of(*anchor).algorithm;
    return algorithm == Algorithm::depthwise ||
           (algorithm == Algorithm::matrix && conv->groups == 1);
  }

  // The longest chain from `root` on.
  Chain follow(Value root) const {
    Chain chain;
    while (true) {
      Link& link = chain.emplace_back(Link{root, root});
      const Node* user = groups_.next_link(root);
      if (user != nullptr && keeps_rows(*user)) {
        link.read = user->result();
        user = groups_.sole_user(link.read);
      }
      if (user == nullptr || user->op.as<Conv2d>() == nullptr || user->operands[0] != link.read)
        return chain;
      root = groups_.root_of_anchor(*user);
      if (!can_link(root) || size(link.root.dim(1)) * row_bytes(link.root) < least_image_bytes_)
        return chain;
    }
  }

  // Cuts where the images that must then be stored are the smallest in all.
  void cut(const Chain& chain, std::vector<Chain>& pieces) const {
    std::vector<int64_t> stored(chain.size() + 1);
    std::vector<size_t> start(chain.size() + 1);
    for (size_t end = 1; end <= chain.size(); ++end) {
      start[end] = end - 1;
      int64_t cached = weight_bytes(chain[end - 1].root);
      for (size_t first = end - 1; first-- > 0;) {
        const Value root = chain[first].root;
        cached += weight_bytes(root) +
                  row_bytes(root) * window_of(*groups_.anchor(chain[first + 1].root)).span(0);
        if (cached > cache_budget_) break;
        if (stored[first] < stored[start[end]]) start[end] = first;
      }
      const Value last = chain[end - 1].root;
      stored[end] = stored[start[end]] + size(last.dim(1)) * row_bytes(last);
    }
    for (size_t end = chain.size(); end > 0; end = start[end]) {
      const std::span<const Link> links = std::span(chain).subspan(start[end], end - start[end]);
      if (links.size() > 1) pieces.emplace_back(links.begin(), links.end());
    }
  }

 private:
  int64_t size(Dim dim) const {
    return estimate_(dim) * (dim.is_constant() ? 1 : open_size_margin);
  }
  int64_t row_bytes(Value image) const {
    return size(image.dim(2)) * estimate_(image.dim(3)) * tirc::size_bytes(image.dtype());
  }
  int64_t weight_bytes(Value root) const {
    return estimate_(size_bytes(groups_.anchor(root)->operands[1].type()));
  }

  static bool keeps_rows(const Node& node) {
    if (node.as<Reshape>() == nullptr) return false;
    const Value from = node.operands[0];
    const Value to = node.result();
    return to.rank() == 4 && to.dim(0) == from.dim(0) && to.dim(1) == from.dim(1);
  }

  const Groups& groups_;
  const Choices& choices_;
  const Estimator& estimate_;
  int64_t cache_budget_;       // What a chain's rings and weights may take.
  int64_t least_image_bytes_;  // A smaller image stays in the cache anyway.
};

}  // namespace

std::vector<Chain> find_chains(const Block& block, const Groups& groups, const Choices& choices,
                               const Caches& caches, const Estimator& estimate) {
  const Finder finder(groups, choices, caches, estimate);
  std::vector<Chain> chains;
  std::unordered_set<Value> seen;
  for (const Node* node : block.nodes) {
    if (node->results.size() != 1 || seen.contains(node->result()) ||
        !finder.can_link(node->result()))
      continue;
    const Chain chain = finder.follow(node->result());
    for (const Link& link : chain) seen.insert(link.root);
    finder.cut(chain, chains);
  }
  return chains;
}

int64_t strip_width(const Chain& chain, const Groups& groups, const Choices& choices,
                    const Target& target) {
  const auto is_reshaped = [](const Link& link) { return link.read != link.root; };
  if (std::ranges::any_of(std::span(chain).first(chain.size() - 1), is_reshaped))
    return Dim::max_size;
  if (target.apart) return 8;
  const auto pixel_bytes = [](Value image, int64_t channels) {
    return channels * tirc::size_bytes(image.dtype());
  };
  const Value result = chain.back().root;
  int64_t room = target.caches.second_level_bytes, stride = 1;
  int64_t column_bytes = pixel_bytes(result, result.dim(3).value());
  for (const Link& link : std::views::reverse(chain)) {
    const Node& anchor = *groups.anchor(link.root);
    const Tensor& filter = *anchor.operands[1].constant();
    const Window window = window_of(anchor);
    // The first link's next rows are on their way.
    const int64_t rows = window.span(0) + (&link == chain.data() ? window.strides[0] : 0);
    const int64_t channels = filter.shape()[1] * anchor.op.as<Conv2d>()->groups;
    stride = std::min(stride * window.strides[1], room);
    column_bytes += rows * stride * pixel_bytes(anchor.operands[0], channels);
    room -= filter.element_count() * tirc::size_bytes(choices.of(anchor).step->right);
    if (room < column_bytes) break;
  }
  return std::max(room / column_bytes, least_strip_width);
}

}  // namespace tirc::lowering
