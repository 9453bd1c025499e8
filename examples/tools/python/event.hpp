// Turns a call's name and keyword arguments into what tickline.h takes.
#pragma once

#include <Python.h>
#include <tickline/tickline.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <string_view>
#include <vector>

namespace tickline::python {

/// Python's error indicator is set.
struct python_error {};

struct release_reference {
  void operator()(PyObject* object) const { Py_DECREF(object); }
};
using reference = std::unique_ptr<PyObject, release_reference>;

/// Takes over the new reference that a function of Python's has returned.
inline reference checked(PyObject* object) {
  if (object == nullptr) throw python_error();
  return reference(object);
}

template <class... Values>
[[noreturn]] void fail(PyObject* type, const char* format, Values... values) {
  PyErr_Format(type, format, values...);
  throw python_error();
}

inline double real_of(PyObject* number) {
  const double real = PyFloat_AsDouble(number);
  if (real == -1 && PyErr_Occurred() != nullptr) throw python_error();
  return real;
}

/// A str as UTF-8 that a zero byte ends. What can't be written that way is escaped with a backslash.
class utf8_text {
 public:
  explicit utf8_text(PyObject* text) : owner_(Py_NewRef(text)) {
    Py_ssize_t size = 0;
    bytes_ = PyUnicode_AsUTF8AndSize(text, &size);
    if (bytes_ == nullptr || std::strlen(bytes_) != static_cast<std::size_t>(size)) escape(text);
  }

  const char* bytes() const { return bytes_; }
  reference take_owner() { return std::move(owner_); }

 private:
  void escape(PyObject* text) {
    PyErr_Clear();
    const reference encoded = checked(PyUnicode_AsEncodedString(text, "utf-8", "backslashreplace"));
    owner_ = checked(PyObject_CallMethod(encoded.get(), "replace", "cy", 0, "\\x00"));
    bytes_ = PyBytes_AsString(owner_.get());
  }

  reference owner_;
  const char* bytes_ = nullptr;
};

/// A name and arguments that have been checked, and the objects that hold their bytes.
class event {
 public:
  /// The parameters after `function` are those of a METH_FASTCALL function.
  event(const char* function, PyObject* const* values, Py_ssize_t count, PyObject* keys)
      : name_(name_in(function, values, count)) {
    if (keys != nullptr) add_all(keys, values + count);
  }

  const char* name() const { return name_.bytes(); }
  const std::vector<tickline_argument>& arguments() const { return arguments_; }

 private:
  static PyObject* name_in(const char* function, PyObject* const* values, Py_ssize_t count) {
    if (count != 1) fail(PyExc_TypeError, "%s() takes one positional argument, the name (%zd given)", function, count);
    if (!PyUnicode_CheckExact(values[0]) && !PyUnicode_Check(values[0]))
      fail(PyExc_TypeError, "%s() takes a str as its name, not %S", function, Py_TYPE(values[0]));
    return values[0];
  }

  void add_all(PyObject* keys, PyObject* const* values) {
    const Py_ssize_t count = PyTuple_Size(keys);
    arguments_.reserve(static_cast<std::size_t>(count));
    owners_.reserve(2 * static_cast<std::size_t>(count));
    for (Py_ssize_t index = 0; index < count; ++index) {
      tickline_argument& added = arguments_.emplace_back();
      added.key = keep_text(PyTuple_GetItem(keys, index));
      if (!set_value(added, values[index])) {
        fail(PyExc_TypeError,
             "the argument '%s' must be a number, a str, a path, or a tuple or list of numbers, not %S", added.key,
             Py_TYPE(values[index]));
      }
    }
  }

  const char* keep_text(PyObject* object) {
    utf8_text text(object);
    owners_.push_back(text.take_owner());
    return text.bytes();
  }

  /// Returns false, with no error set, if the value has the wrong type. PyTorch says that of a tensor with ValueError.
  static bool is_converted(const reference& result) {
    if (result != nullptr) return true;
    if (PyErr_ExceptionMatches(PyExc_TypeError) == 0 && PyErr_ExceptionMatches(PyExc_ValueError) == 0)
      throw python_error();
    PyErr_Clear();
    return false;
  }

  /// NumPy's and PyTorch's scalars are numbers too. An integer of more than 64 bits becomes a float.
  static bool set_number(tickline_argument& argument, PyObject* value) {
    if (PyIndex_Check(value) != 0) {
      if (const reference whole(PyNumber_Index(value)); is_converted(whole)) {
        int overflow = 0;
        argument.type = PyBool_Check(value) ? tickline_type_bool : tickline_type_integer;
        argument.integer = PyLong_AsLongLongAndOverflow(whole.get(), &overflow);
        if (overflow == 0) return true;
        argument.type = tickline_type_unsigned;
        argument.integer = static_cast<std::int64_t>(PyLong_AsUnsignedLongLong(whole.get()));
        if (PyErr_Occurred() == nullptr) return true;
        PyErr_Clear();
      }
    }
    const reference real(PyNumber_Check(value) != 0 ? PyNumber_Float(value) : nullptr);
    if (real == nullptr && (PyErr_Occurred() == nullptr || !is_converted(real))) return false;
    argument.type = tickline_type_real;
    argument.real = real_of(real.get());
    return true;
  }

  bool set_range(tickline_argument& argument, PyObject* sequence) {
    const reference items = checked(PySequence_Tuple(sequence));
    std::vector<tickline_argument> numbers(static_cast<std::size_t>(PyTuple_Size(items.get())));
    argument.type = tickline_type_integers;
    Py_ssize_t index = 0;
    for (tickline_argument& number : numbers) {
      if (!set_number(number, PyTuple_GetItem(items.get(), index++))) return false;
      if (number.type == tickline_type_real || number.type == tickline_type_unsigned)
        argument.type = tickline_type_reals;
    }
    owners_.push_back(checked(PyByteArray_FromStringAndSize(nullptr, index * 8)));
    char* const bytes = PyByteArray_AsString(owners_.back().get());
    index = 0;
    for (tickline_argument& number : numbers) {
      if (argument.type == tickline_type_reals) number.real = real_of(PyTuple_GetItem(items.get(), index));
      std::memcpy(bytes + 8 * index++, &number.integer, 8);
    }
    argument.data = bytes;
    argument.size = static_cast<std::uint32_t>(index);
    return true;
  }

  bool set_value(tickline_argument& argument, PyObject* value) {
    if (PyUnicode_Check(value)) {
      argument.type = tickline_type_text;
      argument.data = keep_text(value);
      return true;
    }
    if (PyTuple_Check(value) || PyList_Check(value)) return set_range(argument, value);
    if (set_number(argument, value)) return true;
    const reference path(PyOS_FSPath(value));
    if (!is_converted(path) || !PyUnicode_Check(path.get())) return false;
    argument.type = tickline_type_text;
    argument.data = keep_text(path.get());
    return true;
  }

  utf8_text name_;
  std::vector<tickline_argument> arguments_;
  std::vector<reference> owners_;
};

}  // namespace tickline::python
