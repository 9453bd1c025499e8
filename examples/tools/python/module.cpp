// tickline._native: the part of the Python module that runs for each event. It keeps to Python's stable ABI, so one
// wheel serves every later release. _native.pyi has its types, and docs/languages.md is the manual.
#include <Python.h>
#include <tickline/tickline.h>

#include <algorithm>
#include <new>
#include <utility>

#include "event.hpp"
#include "runtime.hpp"

namespace tickline::python {
namespace {

PyTypeObject* scope_type;
PyObject* flags_attribute;
PyObject* offset_attribute;

// __init__.py gives these to set_helpers().
PyObject* suspending_offsets;
PyObject* enter_context_code;
PyObject* may_suspend;
PyObject* name_thread;
PyObject* decorate;

/// One entry into a scope's `with` block.
struct opening {
  std::uint64_t handle;
  bool is_async;
  const void* frame;  ///< only compared
};

struct scope_object {
  PyObject head;
  event described;
  // A scope that is kept in a variable may be entered again before it ends, by recursion or by another thread or task.
  std::size_t open_count = 0;
  opening newest{};
  std::vector<opening> older{};
};

scope_object& scope_in(PyObject* object) { return *reinterpret_cast<scope_object*>(object); }

/// Turns an exception into Python's, for a function that Python calls.
template <auto Function, class... Parameters>
PyObject* guarded(Parameters... parameters) noexcept {
  try {
    return Function(parameters...);
  } catch (const python_error&) {
    return nullptr;
  } catch (const std::bad_alloc&) {
    return PyErr_NoMemory();
  }
}

/// Whether the thread may turn to other work before the `with` block that this frame is entering ends. This answers
/// the usual cases, and _suspension.py the rest.
bool may_be_suspended(PyFrameObject* frame) {
  constexpr long generator_or_coroutine = 0x20 | 0x80 | 0x100 | 0x200;  // The inspect module's CO_ flags.
  if (frame == nullptr) return false;
  const reference code(reinterpret_cast<PyObject*>(PyFrame_GetCode(frame)));
  const reference flags = checked(PyObject_GetAttr(code.get(), flags_attribute));
  if ((PyLong_AsLong(flags.get()) & generator_or_coroutine) == 0 && code.get() != enter_context_code) return false;
  const reference offset = checked(PyObject_GetAttr(reinterpret_cast<PyObject*>(frame), offset_attribute));
  PyObject* const offsets = PyDict_GetItem(suspending_offsets, checked(PyLong_FromVoidPtr(code.get())).get());
  if (offsets != nullptr && PySet_Contains(offsets, offset.get()) == 0) return false;
  return checked(PyObject_CallFunctionObjArgs(may_suspend, frame, nullptr)).get() == Py_True;
}

void name_thread_once() {
  static thread_local bool is_named = false;
  if (!std::exchange(is_named, true)) checked(PyObject_CallNoArgs(name_thread));
}

PyObject* enter_scope(PyObject* object, PyObject* /*no_arguments*/) {
  scope_object& scope = scope_in(object);
  const event& described = scope.described;
  name_thread_once();
  PyFrameObject* const frame = PyEval_GetFrame();
  opening opened{0, may_be_suspended(frame), frame};
  if (scope.open_count != 0) scope.older.push_back(scope.newest);
  if (opened.is_async) {
    opened.handle = begin_async_scope(described.name(), described.arguments().data(), described.arguments().size());
  } else if (described.arguments().empty()) {
    opened.handle = tickline_begin(described.name());
  } else {
    opened.handle = tickline_begin_span(described.name(), described.arguments().data(), described.arguments().size());
  }
  scope.newest = opened;
  ++scope.open_count;
  return Py_NewRef(object);
}

opening take_opening(scope_object& scope) {
  opening taken = scope.newest;
  if (--scope.open_count == 0) return taken;
  const void* const frame = PyEval_GetFrame();
  auto own = std::find_if(scope.older.rbegin(), scope.older.rend(), [&](auto& each) { return each.frame == frame; });
  if (taken.frame != frame && own != scope.older.rend()) {
    taken = *own;
    scope.older.erase(std::next(own).base());
  } else {
    scope.newest = scope.older.back();
    scope.older.pop_back();
  }
  return taken;
}

PyObject* exit_scope(PyObject* object, PyObject* const* /*exception*/, Py_ssize_t /*count*/) {
  scope_object& scope = scope_in(object);
  if (scope.open_count == 0) fail(PyExc_RuntimeError, "the scope '%s' has not been entered", scope.described.name());
  const opening ended = take_opening(scope);
  ended.is_async ? end_async_scope(ended.handle) : tickline_end(ended.handle);
  Py_RETURN_NONE;
}

PyObject* call_scope(PyObject* object, PyObject* arguments, PyObject* keywords) {
  if (PyTuple_Size(arguments) != 1 || keywords != nullptr) fail(PyExc_TypeError, "a scope decorates one function");
  return PyObject_CallFunctionObjArgs(decorate, object, PyTuple_GetItem(arguments, 0), nullptr);
}

void destroy_scope(PyObject* object) {
  scope_in(object).~scope_object();
  PyObject_Free(object);
  Py_DECREF(scope_type);
}

PyObject* scope(PyObject* /*module*/, PyObject* const* values, Py_ssize_t count, PyObject* keys) {
  event described("scope", values, count, keys);
  void* const memory = PyObject_Malloc(sizeof(scope_object));
  if (memory == nullptr) return PyErr_NoMemory();
  return PyObject_Init(&(new (memory) scope_object{{}, std::move(described)})->head, scope_type);
}

PyObject* instant(PyObject* /*module*/, PyObject* const* values, Py_ssize_t count, PyObject* keys) {
  const event described("instant", values, count, keys);
  name_thread_once();
  tickline_instant(described.name(), described.arguments().data(), described.arguments().size());
  Py_RETURN_NONE;
}

PyObject* counter(PyObject* /*module*/, PyObject* const* values, Py_ssize_t count) {
  if (count != 2) fail(PyExc_TypeError, "counter() takes a name and a value (%zd given)", count);
  const event described("counter", values, 1, nullptr);
  tickline_counter(described.name(), real_of(values[1]));
  Py_RETURN_NONE;
}

PyObject* dump(PyObject* /*module*/, PyObject* path) {
  PyObject* converted = nullptr;
  if (PyUnicode_FSConverter(path, static_cast<void*>(&converted)) == 0) return nullptr;
  const reference encoded(converted);
  const char* const bytes = PyBytes_AsString(converted);
  PyThreadState* const thread = PyEval_SaveThread();
  const result written = tickline::dump(bytes);
  PyEval_RestoreThread(thread);
  if (!written) fail(PyExc_OSError, "%s", written.message());
  Py_RETURN_NONE;
}

PyObject* clear(PyObject* /*module*/, PyObject* /*no_arguments*/) {
  tickline::clear();
  Py_RETURN_NONE;
}

PyObject* set_enabled(PyObject* /*module*/, PyObject* enabled) {
  if (!PyLong_Check(enabled)) fail(PyExc_TypeError, "set_enabled() takes a bool, not %S", Py_TYPE(enabled));
  tickline::set_enabled(PyObject_IsTrue(enabled) == 1);
  Py_RETURN_NONE;
}

PyObject* set_thread_name(PyObject* /*module*/, PyObject* name) {
  tickline::set_thread_name(event("set_thread_name", &name, 1, nullptr).name());
  Py_RETURN_NONE;
}

PyObject* finish(PyObject* /*module*/, PyObject* /*no_arguments*/) {
  finish_process();
  Py_RETURN_NONE;
}

PyObject* finish_after_python(PyObject* /*module*/, PyObject* /*no_arguments*/) {
  if (Py_AtExit(finish_process) != 0) finish_process();
  Py_RETURN_NONE;
}

PyObject* set_helpers(PyObject* /*module*/, PyObject* arguments) {
  if (PyArg_ParseTuple(arguments, "OOOOO", &suspending_offsets, &enter_context_code, &may_suspend, &name_thread,
                       &decorate) == 0)
    return nullptr;
  Py_INCREF(arguments);  // It keeps them for good.
  Py_RETURN_NONE;
}

template <auto Function, class... Parameters>
void* pointer_to(PyObject* (* /*same*/)(Parameters...)) {
  return reinterpret_cast<void*>(&guarded<Function, Parameters...>);
}

template <auto Function>
PyMethodDef method(const char* name, int convention, const char* help = nullptr) {
  return {name, reinterpret_cast<PyCFunction>(pointer_to<Function>(Function)), convention, help};
}

PyObject* create_module() {
  static PyMethodDef scope_methods[] = {
      method<enter_scope>("__enter__", METH_NOARGS), method<exit_scope>("__exit__", METH_FASTCALL), {}};
  PyType_Slot slots[] = {{Py_tp_methods, &scope_methods[0]},
                         {Py_tp_call, pointer_to<call_scope>(call_scope)},
                         {Py_tp_dealloc, reinterpret_cast<void*>(&destroy_scope)},
                         {}};
  PyType_Spec scope_spec{"tickline.Scope", sizeof(scope_object), 0,
                         Py_TPFLAGS_DISALLOW_INSTANTIATION | Py_TPFLAGS_IMMUTABLETYPE, &slots[0]};
  static PyMethodDef functions[] = {
      method<scope>("scope", METH_FASTCALL | METH_KEYWORDS,
                    "scope(name, /, **arguments)\n--\n\nA span for a `with` block, or for each call of a function that "
                    "it decorates."),
      method<instant>("instant", METH_FASTCALL | METH_KEYWORDS,
                      "instant(name, /, **arguments)\n--\n\nRecords a mark on this thread's track."),
      method<counter>("counter", METH_FASTCALL, "counter(name, value, /)\n--\n\nRecords a plotted value."),
      method<dump>("dump", METH_O, "dump(path, /)\n--\n\nWrites the trace so far, or raises OSError."),
      method<clear>("clear", METH_NOARGS, "clear()\n--\n\nDrops what all threads have recorded so far."),
      method<set_enabled>("set_enabled", METH_O,
                          "set_enabled(enabled, /)\n--\n\nStarts or stops recording, in C and C++ libraries too."),
      method<set_thread_name>("set_thread_name", METH_O),
      method<finish>("finish", METH_NOARGS),
      method<finish_after_python>("finish_after_python", METH_NOARGS),
      method<set_helpers>("set_helpers", METH_VARARGS),
      {}};
  static PyModuleDef definition{PyModuleDef_HEAD_INIT, "tickline._native", nullptr, -1, &functions[0], {}, {}, {}, {}};

  flags_attribute = checked(PyUnicode_InternFromString("co_flags")).release();
  offset_attribute = checked(PyUnicode_InternFromString("f_lasti")).release();
  PyObject* const type = checked(PyType_FromSpec(&scope_spec)).release();
  scope_type = reinterpret_cast<PyTypeObject*>(type);
  reference module = checked(PyModule_Create(&definition));
  return PyModule_AddObjectRef(module.get(), "Scope", type) == 0 ? module.release() : nullptr;
}

}  // namespace
}  // namespace tickline::python

// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming): Python looks for this name.
PyMODINIT_FUNC PyInit__native() { return tickline::python::guarded<tickline::python::create_module>(); }
