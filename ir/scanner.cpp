#include "ir/scanner.h"

#include <algorithm>
#include <charconv>
#include <numeric>

#include "ir/text_syntax.h"

namespace tirc {
namespace {

constexpr int max_nesting = 100;
constexpr int64_t max_dim_depth = 2000;

constexpr std::string_view lowest_integer = "-9223372036854775808";  // It has no opposite.
constexpr std::string_view blanks = " \t\r\n";
constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";

}  // namespace

Scanner::Scanner(std::string_view text) : text_(text.substr(0, text.find("\n@"))) {
  for (size_t start = text_.size(); start < text.size();) {
    const size_t end = std::min(text.find('\n', start + 1), text.size());
    std::string_view line = text.substr(start + 1, end - start - 1);
    line = line.substr(0, line.find_last_not_of(blanks) + 1);
    if (const size_t split = line.find(" = "); line.starts_with('@') && split != line.npos) {
      weights_[line.substr(1, split - 1)].base64 = line.substr(split + 3);
    }
    start = end;
  }
  if (text_.starts_with(byte_order_mark)) text_.remove_prefix(byte_order_mark.size());
}

Scanner::Nesting::Nesting(Scanner& scanner) : scanner_(scanner) {
  if (++scanner.depth_ > max_nesting) throw invalid("nested more than {} deep", max_nesting);
}

size_t Scanner::position() {
  while (true) {
    position_ = std::min(text_.find_first_not_of(blanks, position_), text_.size());
    if (!text_.substr(position_).starts_with(';')) return position_;
    position_ = text_.find('\n', position_);
  }
}

std::string Scanner::place() const {
  const std::string_view before = text_.substr(0, position_);
  return fmt::format("line {}, column {}", std::count(before.begin(), before.end(), '\n') + 1,
                     before.size() - before.rfind('\n'));
}

bool Scanner::at_end() { return position() == text_.size(); }

bool Scanner::at(std::string_view token) {
  const std::string_view rest = text_.substr(position());
  if (!rest.starts_with(token)) return false;
  return !is_word(token) || rest.size() == token.size() || !is_word_letter(rest[token.size()]);
}

bool Scanner::accept(std::string_view token) {
  if (!at(token)) return false;
  position_ += token.size();
  return true;
}

void Scanner::expect(std::string_view token) {
  if (!accept(token)) throw expected(fmt::format("'{}'", token));
}

Error Scanner::expected(std::string_view what) {
  if (at_end()) return invalid("expected {}, but the text ends: is the file cut short?", what);
  std::string next(text_.substr(position_, 16));
  next = next.substr(0, next.find_first_of(blanks));
  std::replace_if(next.begin(), next.end(), [](char c) { return c < ' ' || c > '~'; }, '?');
  return invalid("expected {}, got '{}'", what, next);
}

void Scanner::list(std::string_view close, const std::function<void()>& item) {
  if (accept(close)) return;
  do {
    item();
  } while (accept(","));
  expect(close);
}

std::string_view Scanner::word() {
  const size_t start = position();
  while (position_ < text_.size() && is_word_letter(text_[position_])) ++position_;
  return text_.substr(start, position_ - start);
}

std::string Scanner::name() {
  if (!accept("\"")) {
    const std::string_view bare = word();
    if (bare.empty()) throw expected("a name");
    return std::string(bare);
  }
  std::string name;
  for (; position_ < text_.size() && text_[position_] != '"'; ++position_) {
    auto letter = static_cast<uint8_t>(text_[position_]);
    if (letter == '\\') {
      const std::string_view code = text_.substr(position_ + 1, 2);
      const char* end = std::from_chars(code.data(), code.data() + code.size(), letter, 16).ptr;
      if (end - code.data() != 2) throw expected("two hexadecimal digits after the backslash");
      position_ += 2;
    }
    name += static_cast<char>(letter);
  }
  expect("\"");
  return name;
}

template <class T>
T Scanner::number(std::string_view what) {
  T value{};
  const char* start = text_.data() + position();
  const auto [end, error] = std::from_chars(start, text_.data() + text_.size(), value);
  if (error != std::errc()) throw expected(what);
  position_ += end - start;
  return value;
}

int64_t Scanner::integer() { return number<int64_t>("a 64-bit integer"); }

double Scanner::real(DType dtype) {
  return dtype == DType::f64 ? number<double>("a number") : number<float>("a 32-bit float");
}

DType Scanner::dtype() {
  const size_t start = position();
  if (const std::optional<DType> dtype = parse_dtype(word())) return *dtype;
  seek(start);
  throw expected("a dtype such as f32");
}

Dim Scanner::dim() {
  const Nesting nesting(*this);
  Dim sum = term();
  while (at("-") || at("+")) {
    const bool subtracts = !accept("+") && !at(lowest_integer) && accept("-");
    sum = subtracts ? sum - term() : sum + term();
  }
  if (depth_of(sum) > max_dim_depth) throw invalid("a dim is nested too deeply");
  return sum;
}

Dim Scanner::term() {
  // As in Python, a leading minus belongs to the first factor.
  Dim result = accept(lowest_integer) ? INT64_MIN : accept("-") ? -factor() : factor();
  for (int count = 0; at("*") || at("//"); ++count) {
    if (count > max_nesting) throw invalid("a dim has too many factors");
    const bool divides = accept("//") || !accept("*");
    result = divides ? floor_div(result, factor()) : result * factor();
  }
  return result;
}

Dim Scanner::factor() {
  if (accept("(")) {
    const Dim inner = dim();
    expect(")");
    return inner;
  }
  if (accept("#")) {
    const auto found = named_dims_.find(integer());
    if (found == named_dims_.end()) throw invalid("this dim has not been defined");
    return found->second;
  }
  const size_t start = position();
  const bool is_name = at("\"") || is_word(word());
  seek(start);
  if (!is_name) return number<int64_t>("a dim");
  const std::string symbol = name();
  return accept("(") ? call(symbol) : symbols_.emplace_back(Dim::symbol(symbol));
}

Dim Scanner::call(std::string_view function) {
  if (function == "scale") {
    const Dim size = dim();
    expect(",");
    const auto factor = static_cast<float>(real(DType::f32));
    expect(")");
    return scale(size, factor);
  }
  Dims a;
  list(")", [&] { a.push_back(dim()); });
  if (function == "min" && a.size() == 2) return min(a[0], a[1]);
  if (function == "max" && a.size() == 2) return max(a[0], a[1]);
  if (function == "if_negative" && a.size() == 3) return if_negative(a[0], a[1], a[2]);
  if (function == "broadcast") return std::accumulate(a.begin(), a.end(), Dim(1), broadcast);
  throw invalid("no function '{}' takes {} dims", function, a.size());
}

int64_t Scanner::depth_of(Dim dim) {
  if (dim.operands().empty()) return 0;
  if (const auto found = dim_depths_.find(dim); found != dim_depths_.end()) return found->second;
  int64_t depth = 0;
  for (Dim operand : dim.operands()) depth = std::max(depth, depth_of(operand) + 1);
  return dim_depths_[dim] = depth;
}

Dims Scanner::dims() {
  Dims values;
  expect("[");
  list("]", [&] { values.push_back(dim()); });
  return values;
}

void Scanner::dim_definition() {
  expect("#");
  const int64_t number = integer();
  expect("=");
  if (!named_dims_.emplace(number, dim()).second) throw invalid("#{} is defined twice", number);
}

TensorType Scanner::type() { return {dtype(), dims()}; }

Tensor Scanner::tensor() {
  const TensorType declared = type();
  const std::optional<Ints> shape = to_ints(declared.shape);
  if (!shape) throw invalid("a constant cannot have the type {}", to_string(declared));
  return accept("@") ? weight(declared.dtype, *shape) : elements(declared.dtype, *shape);
}

Tensor Scanner::elements(DType dtype, const Ints& shape) {
  Ints ints;
  std::vector<double> reals;
  expect("{");
  list("}", [&] { is_float(dtype) ? reals.push_back(real(dtype)) : ints.push_back(integer()); });
  const int64_t count = std::ssize(ints) + std::ssize(reals);
  if (product(to_dims(shape)) != count) {
    throw invalid("{} elements do not fill the shape {}", count, to_string(shape));
  }
  if (is_float(dtype)) return Tensor::of_reals(dtype, shape, reals);
  Tensor tensor = Tensor::of_ints(dtype, shape, ints);
  for (int64_t i = 0; i < count; ++i) {
    if (tensor.int_at(i) != ints[i]) throw invalid("{} is no {}", ints[i], to_string(dtype));
  }
  return tensor;
}

Tensor Scanner::weight(DType dtype, const Ints& shape) {
  const std::string_view number = word();
  const auto found = weights_.find(number);
  if (found == weights_.end()) {
    throw invalid("the text has no data for @{}: it is cut short, or was printed with --no-weights",
                  number);
  }
  std::optional<Tensor>& tensor = found->second.tensor;
  if (!tensor) tensor = decode_base64(found->second.base64, dtype, shape);
  if (!tensor || tensor->dtype() != dtype || tensor->shape() != shape) {
    throw invalid("the data of @{} is not the base64 of a {}{}: it is damaged or cut short", number,
                  to_string(dtype), to_string(shape));
  }
  return *tensor;
}

void Scanner::attr(const Attr& attr) {
  const auto choice = [&](std::span<const std::string_view> names) {
    std::string all;
    for (size_t i = 0; i < names.size(); ++i) {
      if (accept(names[i])) return static_cast<int>(i);
      all += fmt::format("{}{}", i == 0 ? "" : " or ", names[i]);
    }
    throw expected(all);
  };
  const auto items = [&](auto& values, auto item) {
    values.clear();
    expect("[");
    list("]", [&] { values.push_back(item()); });
  };
  static constexpr std::string_view truths[]{"false", "true"};
  std::visit(
      [&]<class T>(T field) {
        if constexpr (std::is_same_v<T, Attr::Enum>) *field.value = choice(field.names);
        if constexpr (std::is_same_v<T, bool*>) *field = choice(truths) == 1;
        if constexpr (std::is_same_v<T, int64_t*>) *field = integer();
        if constexpr (std::is_same_v<T, double*>) *field = real();
        if constexpr (std::is_same_v<T, Dim*>) *field = dim();
        if constexpr (std::is_same_v<T, DType*>) *field = dtype();
        if constexpr (std::is_same_v<T, Dims*>) *field = dims();
        if constexpr (std::is_same_v<T, Tensor*>) *field = tensor();
        if constexpr (std::is_same_v<T, Ints*>) items(*field, [&] { return integer(); });
        if constexpr (std::is_same_v<T, std::vector<double>*>)
          items(*field, [&] { return real(); });
      },
      attr.field);
}

}  // namespace tirc
