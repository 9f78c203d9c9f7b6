// Calls into and out of an artifact's code. That follows Linux's convention on every system, while
// its function pointers have the types of runtime/abi.h.
#pragma once

#include <type_traits>

namespace tirc::runtime {

#ifdef _WIN32

template <class Result, class... Args>
Result call_artifact(Result (*function)(Args...), std::type_identity_t<Args>... args) {
  using Foreign = Result(__attribute__((sysv_abi))*)(Args...);
  return reinterpret_cast<Foreign>(function)(args...);
}

template <class Pointer, Pointer function>
struct Adapter;

template <class Result, class... Args, Result (*function)(Args...)>
struct Adapter<Result (*)(Args...), function> {
  __attribute__((sysv_abi)) static Result call(Args... args) {
    // Not inlined, so that exceptions are only ever unwound through Windows' own kind of frame.
    Result (*const volatile opaque)(Args...) = function;
    return opaque(args...);
  }
};

// A pointer that only an artifact's code, or call_artifact, may call.
template <class Pointer, Pointer function>
Pointer for_artifact() {
  return reinterpret_cast<Pointer>(&Adapter<Pointer, function>::call);
}

#else

template <class Result, class... Args>
#ifdef __clang__
// UBSan would look for a type in the bytes before the function, which may not be mapped.
[[clang::no_sanitize("function")]]
#endif
Result call_artifact(Result (*function)(Args...), std::type_identity_t<Args>... args) {
  return function(args...);
}

template <class Pointer, Pointer function>
Pointer for_artifact() {
  return function;
}

#endif

}  // namespace tirc::runtime
