// Rows cut into consecutive sequences: by a LoD's offsets, or by a count for each image.
#pragma once

#include "frontend_paddle/call.h"

namespace tirc::paddle {

class Ragged {
 public:
  // Offsets that do not fit the rows are a fault at run time.
  Ragged(Expr offsets, Dim rows);
  // Of the argument `name`: by the lengths in the argument `counts` if there are any, and otherwise
  // by its LoD, without which it is `unsupported`.
  static Ragged of(Call& op, Call::Name name, Call::Name counts = {});
  static Ragged of_lod(const Datum& datum, Call::Name name);

  Dim rows() const { return owners.dim(0); }
  Dim count() const { return lengths.dim(0); }
  Expr starts() const;     // i64[count].
  Expr positions() const;  // i64[rows]: each row's, within its sequence.

  // i64[count, longest]: the rows of each sequence, and past its end any row that exists.
  Expr slots() const;
  // From [count, longest, ...] to [rows, ...].
  Expr pack(Expr padded) const;
  // From a row for each sequence to a copy of it for each of that sequence's rows.
  Expr spread(Expr x) const;
  // The rows of x for which `is_kept`, bool[rows], holds, with their offsets.
  Datum filter(Expr x, Expr is_kept) const;

  // For each row, the `count` rows from `first` places after it. Both are [rows, count].
  struct Context {
    Expr rows;  // The row itself, where the other is outside its sequence.
    Expr is_inside;
  };
  Context context(int64_t first, Dim count) const;

  Expr offsets;  // i64[count + 1].
  Expr owners;   // i64[rows]: each row's sequence.
  Expr lengths;  // i64[count].
};

Expr offsets_of(Expr lengths);
Expr lengths_of(Expr offsets);
Expr total_of(Expr offsets);       // The last one, as i64[].
Dim as_dim(Expr integer);          // The value of a tensor of one element.
Dim longest_of(Expr lengths);      // 0 when there are none.
Expr with_rows(Expr x, Dim rows);  // x, checked to have that many.

}  // namespace tirc::paddle
