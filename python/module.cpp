// tirc._native, which is private to the package. _native.pyi gives its types.
#include <nanobind/nanobind.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <cstring>

#include "driver/cli/commands.h"
#include "driver/edges.h"
#include "driver/model_file.h"
#include "python/runner.h"
#include "runtime/cpu_limit.h"

namespace tirc::python {
namespace {

namespace nb = nanobind;

// Messages quote paths and damaged files, so they may not be UTF-8.
void translate_error(const std::exception_ptr& thrown, void* error_class) {
  const auto raise = [&](const char* text) {
    const auto size = static_cast<Py_ssize_t>(std::strlen(text));
    const nb::object message = nb::steal(PyUnicode_DecodeUTF8(text, size, "replace"));
    PyErr_SetObject(static_cast<PyObject*>(error_class), message.ptr());
  };
  try {
    std::rethrow_exception(thrown);
  } catch (const nb::python_error&) {
    throw;
  } catch (const nb::builtin_exception&) {
    throw;
  } catch (const std::exception& error) {
    raise(error.what());
  }
}

// Paths come as bytes, which is all that the system asks of them.
std::string to_string(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

nb::list to_python(const std::vector<runtime::TensorSpec>& specs) {
  nb::list list;
  for (const runtime::TensorSpec& spec : specs)
    list.append(
        nb::make_tuple(spec.name, static_cast<int>(spec.dtype), spec.shape, spec.auxiliary));
  return list;
}

Artifact compile_path(const nb::bytes& path, const InputShapes& shapes,
                      const std::vector<std::string>& targets, bool cache, bool exact,
                      const std::optional<Pixels>& pixels, std::optional<int64_t> top) {
  const std::string name = to_string(path);
  const CompileOptions options{.targets = targets, .exact = exact, .pixels = pixels, .top = top};
  const nb::gil_scoped_release unlocked;
  return cache ? compile_cached(name, shapes, options)
               : compile(read_model(name, driver::in_model_order(shapes, options)), options);
}

std::pair<nb::list, nb::list> inspect_path(const nb::bytes& path) {
  const std::string name = to_string(path);
  runtime::Signature signature;
  {
    const nb::gil_scoped_release unlocked;
    signature = driver::kind_of(name) == driver::ModelKind::artifact
                    ? driver::signature_of(Artifact::open(name))
                    : driver::signature_of(read_model(name));
  }
  return {to_python(signature.inputs), to_python(signature.outputs)};
}

std::vector<nb::bytes> model_files(const nb::bytes& path) {
  std::vector<nb::bytes> paths;
  for (const std::string& file : driver::files_of(to_string(path)))
    paths.emplace_back(file.c_str());
  return paths;
}

int run_cli(const std::vector<nb::bytes>& arguments) {
  std::vector<const char*> argv;
  for (const nb::bytes& argument : arguments) argv.push_back(argument.c_str());
  return cli::main(static_cast<int>(argv.size()), argv.data());
}

void define_module(nb::module_& module) {
  const nb::object error = nb::steal(PyErr_NewExceptionWithDoc(
      "tirc.Error", "Any failure. The message names the cause and the remedy.", PyExc_RuntimeError,
      nullptr));
  module.attr("Error") = error;
  nb::register_exception_translator(translate_error, error.ptr());

  nb::class_<Artifact>(module, "Artifact")
      .def_static("open", [](const nb::bytes& path) { return Artifact::open(to_string(path)); })
      .def_static("from_bytes", [](const nb::bytes& bytes) { return Artifact(to_string(bytes)); })
      .def("to_bytes",
           [](const Artifact& self) { return nb::bytes(self.bytes().data(), self.bytes().size()); })
      .def("save", [](const Artifact& self, const nb::bytes& path) { self.save(to_string(path)); })
      .def("inputs",
           [](const Artifact& self) { return to_python(driver::signature_of(self).inputs); })
      .def("outputs",
           [](const Artifact& self) { return to_python(driver::signature_of(self).outputs); });
  nb::class_<Runner>(module, "Runner")
      .def("__init__", [](Runner* self, const Artifact& artifact,
                          int threads) { new (self) Runner(artifact.load(), threads); })
      .def("run", &Runner::run);
  const nb::class_<Pixels> opaque_pixels(module, "Pixels");
  module.def("pixels_of", driver::pixels_of);
  module.def("compile", compile_path);
  module.def("inspect", inspect_path);
  module.def("model_files", model_files);
  module.def("parse_shape", driver::parse_shape);
  module.def("default_thread_count", runtime::default_thread_count);
  module.def("main", run_cli);
  module.def("version", tirc_version);
}

}  // namespace
}  // namespace tirc::python

NB_MODULE(_native, module) { tirc::python::define_module(module); }
