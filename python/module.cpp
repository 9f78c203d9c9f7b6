// tirc._native, which is private to the package. _native.pyi gives its types.
#include <nanobind/nanobind.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "driver/cli/commands.h"
#include "driver/edges.h"
#include "driver/files.h"
#include "driver/model_file.h"
#include "driver/options.h"
#include "python/runner.h"
#include "python/unlocked.h"
#include "runtime/cpu_limit.h"
#include "runtime/printable.h"

namespace tirc::python {
namespace {

namespace nb = nanobind;

// Messages quote paths and damaged files, so they may hold any bytes, and a traceback prints them.
void translate_error(const std::exception_ptr& thrown, void* error_class) {
  try {
    std::rethrow_exception(thrown);
  } catch (const nb::python_error&) {
    throw;
  } catch (const nb::builtin_exception&) {
    throw;
  } catch (const std::exception& error) {
    PyErr_SetString(static_cast<PyObject*>(error_class),
                    runtime::printable(error.what(), "\n").c_str());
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
                      const std::string& precision, const std::vector<std::string>& keep_float,
                      const std::optional<Pixels>& pixels, std::optional<int64_t> top) {
  const std::string name = to_string(path);
  const CompileOptions options{.targets = targets,
                               .exact = exact,
                               .pixels = pixels,
                               .top = top,
                               .precision = driver::precision_named(precision),
                               .keep_float = keep_float};
  return interruptibly([=](const Checkpoint& checkpoint) {
    CompileOptions how = options;
    how.progress = [&](std::string_view, double) { checkpoint(); };
    return cache ? compile_cached(name, shapes, how)
                 : compile(read_model(name, driver::in_model_order(shapes, how)), how);
  });
}

std::pair<nb::list, nb::list> inspect_path(const nb::bytes& path) {
  const runtime::Signature signature = interruptibly([name = to_string(path)](const Checkpoint&) {
    return driver::kind_of(name) == driver::ModelKind::artifact
               ? driver::signature_of(Artifact::open(name))
               : driver::signature_of(read_model(name));
  });
  return {to_python(signature.inputs), to_python(signature.outputs)};
}

std::vector<nb::bytes> model_files(const nb::bytes& path) {
  const auto find = [name = to_string(path)](const Checkpoint&) { return driver::files_of(name); };
  std::vector<nb::bytes> paths;
  for (const std::string& file : interruptibly(find)) paths.emplace_back(file.c_str());
  return paths;
}

void save(const Artifact& artifact, const nb::bytes& path, const std::vector<nb::bytes>& sources) {
  std::vector<std::string> inputs;
  for (const nb::bytes& source : sources) inputs.push_back(to_string(source));
  wait_interruptibly([artifact, inputs, name = to_string(path)](const Checkpoint&) {
    driver::protect_inputs(name, inputs);
    artifact.save(name);
  });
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
  nb::set_leak_warnings(false);  // A daemon thread still holds its model at exit.
  halt_compiles_at_exit();

  nb::class_<Artifact>(module, "Artifact")
      .def_static("open", [](const nb::bytes& path) { return Artifact::open(to_string(path)); })
      .def_static("from_bytes", [](const nb::bytes& bytes) { return Artifact(to_string(bytes)); })
      .def("to_bytes",
           [](const Artifact& self) { return nb::bytes(self.bytes().data(), self.bytes().size()); })
      .def("save", save)
      .def("inputs",
           [](const Artifact& self) { return to_python(driver::signature_of(self).inputs); })
      .def("outputs",
           [](const Artifact& self) { return to_python(driver::signature_of(self).outputs); });
  nb::class_<runtime::ThreadPool>(module, "ThreadPool").def(nb::init<int>());
  nb::class_<Runner>(module, "Runner")
      .def("__init__",
           [](Runner* self, const Artifact& artifact, const Runner::Threads& threads) {
             new (self) Runner(artifact.load(), threads);
           })
      .def("run", &Runner::run)
      .def("release_memory", &Runner::release_memory);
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
