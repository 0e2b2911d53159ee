// Calls on other libraries' device arrays. A call like an earlier one does all its work here, in a few
// microseconds.
#include <fmt/core.h>

#include <algorithm>

#include "program/names.h"
#include "python/dlpack.h"

namespace faltung::python {
namespace {

constexpr size_t remembered_plans = 64;

using HostArrays = Named<std::pair<Dense, std::string>>;

/// One argument of a call.
struct Given {
  const Declaration* declared = nullptr;
  nb::handle object;
  Borrowed array;
  double number = 0;

  bool is_array() const { return array.is_valid(); }
};

/// All of a call's arguments but their addresses and the params' values.
using Key = std::vector<int64_t>;

/// What to do for calls of one Key. The Python objects come from the arrays' Library.
struct Plan {
  explicit Plan(const Executable& prepared) : executable(prepared) {}

  Handle<Executable> executable;
  std::vector<int> places;             ///< By argument: its port, or its param, or -1 for a size.
  std::vector<nb::object> allocators;  ///< By port, for the outputs that are not given.
  nb::object scratch;                  ///< Allocates that, if there is any.
  nb::object capsule, stream, launched;
  std::vector<double> defaults;
  uint64_t last_use = 0;
};

Borrowed unwrap(const nb::object& capsule) { return nb::cast<Borrowed>(capsule, false); }

void extend(Key& key, const Given& given) {
  const Borrowed& array = given.array;
  key.insert(key.end(), {reinterpret_cast<intptr_t>(given.object.type().ptr()), array.device_type(),
                         array.device_id(), array.dtype().code, array.dtype().bits, array.dtype().lanes,
                         reinterpret_cast<intptr_t>(array.data()) % 16, static_cast<int64_t>(array.ndim())});
  key.insert(key.end(), array.shape_ptr(), array.shape_ptr() + array.ndim());
  key.insert(key.end(), array.stride_ptr(), array.stride_ptr() + array.ndim());
}

void require_fit(const Port& port, const DeviceView& view) {
  if (view.storage == port.storage && view.shape == port.shape) return;
  throw Error(Fault::Usage,
              fmt::format("the {} '{}' is {}, but was given {}; an array on a device is never converted",
                          role_name(port.role), port.name, describe_array(port.storage, port.shape),
                          describe_array(view.storage, view.shape)));
}

/// A pipeline's plans. Everything here holds the GIL, but for compiling and launching.
class Launches {
 public:
  /// `capsules` has a function for each known type of array. That gives a DLPack capsule, or None if the array
  /// needs more care. `bound` are consts, which must not change.
  Launches(const Handle<Pipeline>& pipeline, nb::dict capsules, HostArrays bound)
      : pipeline_(pipeline.get()),
        declarations_(pipeline.get().declarations()),
        capsules_(std::move(capsules)),
        bound_(std::move(bound)) {
    for (const std::string& name : pipeline.get().free_sizes())
      declarations_.push_back({.kind = Declaration::Kind::Size, .name = name});
    for (const Declaration& declared : pipeline.get().declarations()) {
      if (declared.kind != Declaration::Kind::Param || declared.storage != Storage::C128) continue;
      std::ranges::find(declarations_, declared.name, &Declaration::name)->name += ".real";
      declarations_.push_back({.kind = Declaration::Kind::Param, .name = declared.name + ".imag"});
    }
    for (size_t i = 0; i < declarations_.size(); ++i) numbers_[nb::cast(declarations_[i].name)] = i;
  }

  /// The outputs, or None if the call is unlike all earlier ones.
  nb::object repeat(const nb::dict& arguments) {
    std::vector<Given> given;
    Key key;
    if (plans_.empty() || !read(arguments, given, key)) return nb::none();
    const auto found = plans_.find(key);
    return found == plans_.end() ? nb::none() : nb::object(launch(found->second, given));
  }

  /// The outputs. The arguments are complete and plain, and all their arrays are the library's.
  nb::list call(const nb::dict& arguments, const nb::object& library, const Handle<Device>& device) {
    std::vector<Given> given;
    Key key;
    if (!read(arguments, given, key)) throw Error(Fault::Usage, "an array cannot be shared through DLPack");
    if (const auto found = plans_.find(key); found != plans_.end()) return launch(found->second, given);
    const std::shared_ptr<Plan> plan = plan_for(given, library, device.get());
    if (plans_.size() >= remembered_plans)
      plans_.erase(std::ranges::min_element(plans_, {}, [](const auto& entry) { return entry.second->last_use; }));
    plans_[key] = plan;
    return launch(plan, given);
  }

  void forget() { plans_.clear(); }

 private:
  bool read(const nb::dict& arguments, std::vector<Given>& all, Key& key) const {
    all.reserve(arguments.size());
    key.reserve(16 * arguments.size());
    for (const auto [name, value] : arguments) {
      PyObject* number = PyDict_GetItem(numbers_.ptr(), name.ptr());
      if (number == nullptr) return false;
      key.push_back(PyLong_AsLong(number));
      Given& given = all.emplace_back(Given{&declarations_[key.back()], value});
      if (given.declared->kind == Declaration::Kind::Param) {
        if (!(PyFloat_Check(value.ptr()) || PyLong_Check(value.ptr())) || !nb::try_cast(value, given.number))
          return false;
      } else if (given.declared->kind == Declaration::Kind::Size) {
        if (!nb::try_cast(value, key.emplace_back(), false)) return false;
        given.number = static_cast<double>(key.back());
      } else {
        const nb::handle function = PyDict_GetItem(capsules_.ptr(), value.type().ptr());
        const nb::object capsule = function ? function(value) : nb::none();
        if (capsule.is_none()) return false;
        given.array = unwrap(capsule);
        extend(key, given);
      }
    }
    return true;
  }

  Executable prepare(const std::vector<Given>& given, const Device& device) const {
    Arguments consts;
    add_views(consts, bound_);
    Arguments arguments = consts;
    for (const Given& argument : given) {
      const std::string& name = argument.declared->name;
      arguments.push_back(argument.is_array() ? Argument(name, view_of(name, argument.array))
                                              : Argument(name, argument.number));
    }
    const nb::gil_scoped_release unlocked;
    const SignalCheck signals;
    Executable executable = pipeline_.get().prepare_for(device, arguments);
    if (!consts.empty()) executable = executable.bind(consts);
    executable.scratch_bytes();  // The first call of this puts the tables on the device.
    return executable;
  }

  std::shared_ptr<Plan> plan_for(const std::vector<Given>& given, const nb::object& library,
                                 const Device& device) const {
    const Executable executable = prepare(given, device);
    const Program& program = executable.program();
    auto plan = std::make_shared<Plan>(executable);
    const auto allocator = [&](Storage storage, const Shape& shape) {
      return library.attr("allocator")(name_of(storage), shape);
    };
    for (const Port& port : program.ports)
      plan->allocators.push_back(port.role == Role::Output ? allocator(port.storage, port.shape) : nb::object());
    for (const Given& argument : given) {
      const std::string& name = argument.declared->name;
      if (argument.is_array()) {
        const int port = plan->places.emplace_back(port_named(program, name));
        require_fit(program.ports[port], view_of(name, argument.array));
        plan->allocators[port].reset();
      } else {
        const bool is_param = argument.declared->kind == Declaration::Kind::Param;
        plan->places.push_back(is_param ? param_taking(program, name, argument.number) : -1);
      }
    }
    if (executable.scratch_bytes() > 0) plan->scratch = allocator(Storage::U8, {executable.scratch_bytes()});
    plan->capsule = library.attr("capsule");
    plan->stream = library.attr("stream");
    plan->launched = library.attr("launched");
    plan->defaults = default_params(program);
    return plan;
  }

  /// Another thread may drop the plan meanwhile.
  // NOLINTNEXTLINE(performance-unnecessary-value-param)
  nb::list launch(std::shared_ptr<Plan> plan, const std::vector<Given>& given) {
    plan->last_use = ++uses_;
    const Executable& executable = plan->executable.get();
    const std::vector<Port>& ports = executable.program().ports;
    std::vector<void*> addresses(ports.size());
    std::vector<nb::object> objects(ports.size());
    std::vector<double> params = plan->defaults;
    nb::list borrowed, filled, outputs;
    for (size_t i = 0; i < given.size(); ++i) {
      const int place = plan->places[i];
      if (given[i].is_array()) {
        addresses[place] = const_cast<void*>(given[i].array.data());
        borrowed.append(objects[place] = nb::borrow(given[i].object));
        if (ports[place].role == Role::Output) filled.append(given[i].object);
      } else if (place >= 0) {
        params[place] = given[i].number;
      }
    }
    const auto address_of = [&](const nb::object& array, Storage storage) {
      const Borrowed made = unwrap(plan->capsule(array));
      if (storage_of(made) == storage) return const_cast<void*>(made.data());
      throw Error(Fault::Usage,
                  fmt::format("an output is {}, which the arrays' library will not make", name_of(storage)));
    };
    for (size_t i = 0; i < ports.size(); ++i) {
      if (plan->allocators[i]) addresses[i] = address_of(objects[i] = plan->allocators[i](), ports[i].storage);
      if (ports[i].role == Role::Output) outputs.append(objects[i]);
    }
    const nb::object stream = plan->stream(), scratch = plan->scratch ? plan->scratch() : nb::object();
    LaunchOptions options{as_pointer(nb::cast<uintptr_t>(stream))};
    if (scratch) options = {options.stream, address_of(scratch, Storage::U8), executable.scratch_bytes()};
    {
      const nb::gil_scoped_release unlocked;  // A full queue makes a launch wait.
      executable.launch(addresses, params, options);
    }
    plan->launched(stream, borrowed, filled);
    return outputs;
  }

  Handle<Pipeline> pipeline_;
  std::vector<Declaration> declarations_;  ///< With the free sizes.
  nb::dict numbers_;                       ///< Of those, by name.
  nb::dict capsules_;
  HostArrays bound_;
  std::map<Key, std::shared_ptr<Plan>> plans_;
  uint64_t uses_ = 0;
};

}  // namespace

void bind_launches(nb::module_& m) {
  nb::class_<Launches>(m, "Launches")
      .def(nb::init<const Handle<Pipeline>&, nb::dict, HostArrays>(), nb::arg(), nb::arg(), nb::arg().noconvert())
      .def("repeat", &Launches::repeat)
      .def("call", &Launches::call)
      .def("forget", &Launches::forget);
}

}  // namespace faltung::python
