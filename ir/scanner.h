// Reads the parts of a `.tir` text that need no builder: words, numbers, dims, types and tensors.
// Each call skips blanks and comments first, and throws Error on text that does not fit.
#pragma once

#include <map>

#include "ir/error.h"
#include "ir/op.h"

namespace tirc {

class Scanner {
 public:
  explicit Scanner(std::string_view text);

  // Counts one level of nesting while it lives, so that no text can exhaust the stack.
  class Nesting {
   public:
    explicit Nesting(Scanner& scanner);
    ~Nesting() { --scanner_.depth_; }
    Nesting(const Nesting&) = delete;
    Nesting& operator=(const Nesting&) = delete;

   private:
    Scanner& scanner_;
  };

  size_t position();
  void seek(size_t position) { position_ = position; }
  std::string place() const;                        // As "line 3, column 7".
  const Dims& symbols() const { return symbols_; }  // All that have been read.

  bool at_end();
  bool at(std::string_view token);
  bool accept(std::string_view token);
  void expect(std::string_view token);
  Error expected(std::string_view what);
  // Items with commas between them, up to and including `close`.
  void list(std::string_view close, const std::function<void()>& item);

  std::string_view word();  // Empty when there is none.
  std::string name();       // A word, or a quoted string.
  int64_t integer();
  double real(DType dtype = DType::f64);
  DType dtype();
  Dim dim();
  Dims dims();
  void dim_definition();  // As "#0 = 2*n".
  TensorType type();
  Tensor tensor();
  void attr(const Attr& attr);

 private:
  template <class T>
  T number(std::string_view what);
  Dim term();
  Dim factor();
  Dim call(std::string_view function);
  int64_t depth_of(Dim dim);
  Tensor elements(DType dtype, const Ints& shape);
  Tensor weight(DType dtype, const Ints& shape);

  struct Weight {
    std::string_view base64;
    std::optional<Tensor> tensor;
  };

  std::string_view text_;  // Without the weights.
  size_t position_ = 0;
  int depth_ = 0;
  Dims symbols_;
  std::map<int64_t, Dim> named_dims_;
  std::unordered_map<Dim, int64_t> dim_depths_;
  std::map<std::string_view, Weight> weights_;
};

}  // namespace tirc
