#pragma once

#include "frontend_paddle/expr.h"
#include "ir/ops/detection.h"

namespace tirc::paddle {

// What an `nms` op picked, a row for each.
struct Picked {
  Picked(const Nms& nms, Expr all_boxes, Expr all_scores);

  Expr images;  // i64[count], all three.
  Expr labels;
  Expr indices;
  Expr scores;   // [count, 1].
  Expr boxes;    // [count, 4].
  Expr offsets;  // i64[images + 1].
};

}  // namespace tirc::paddle
