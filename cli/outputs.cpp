#include "cli/outputs.h"

#include <fmt/core.h>

#include "base/system.h"
#include "cli/names.h"
#include "cli/samples.h"
#include "formats/picture.h"
#include "formats/sound.h"

namespace faltung::cli {
namespace {

namespace fs = std::filesystem;
using Medium = Format::Medium;

std::optional<std::string> why_not(const Job& job, const Format& format, const Port& port) {
  if (format.medium == Medium::Array) return std::nullopt;
  if (format.medium == Medium::Table) {
    if (port.shape.size() <= 2) return std::nullopt;
    return "a table has two axes at most; reshape it, or write a .npy file";
  }
  if (is_complex(type_of(port.storage))) {
    return fmt::format("a {} holds no complex values; take abs() or real(), or write a .npy file",
                       format.medium == Medium::Sound ? "sound" : "picture");
  }
  if (format.medium == Medium::Sound) return why_no_sound(format, port.shape);
  return why_no_picture(format,
                        arranged_as_picture({.shape = port.shape}, format, model_for(job, format.medium)).shape);
}

void naming_faults(const std::string& path, const std::function<void()>& write) try {
  write();
} catch (const Refusal& refusal) {
  throw cannot_write(path, refusal.what());
} catch (const std::bad_alloc&) {
  throw cannot_write(path, "the host has too little memory for it");
}

/// No format has bf16, and f32 holds it exactly.
Element element_for(const Declaration& output, Element computed) {
  const Element declared = output.storage ? element_of(*output.storage) : computed;
  return declared == element_of(Storage::BF16) ? element_of(Storage::F32) : declared;
}

FileArray showing_progress(FileArray array, Progress& progress) {
  const auto mebibytes = [](int64_t bytes) { return static_cast<size_t>(bytes >> 20) + 1; };
  const int64_t total = array.size_of(array.shape);
  progress.restart(mebibytes(total), "MiB of results");
  array.fetch = [=, &progress, fetch = array.fetch, done = std::make_shared<int64_t>()](const Box& box,
                                                                                        ByteSpan to) {
    fetch(box, to);
    *done = *done % total + std::ssize(to);  // It may be written a second time.
    progress.show(mebibytes(std::min(*done, total)));
  };
  return array;
}

}  // namespace

void require_sample_options(const Invocation& invocation) {
  if (const int depth = invocation.depth.value_or(8); depth < 8 || depth > 32 || depth % 8 != 0)
    throw Error(Fault::Usage, fmt::format("--depth takes 8, 16, 24 or 32, not {}", depth));
  if (invocation.rate.value_or(1) < 1)
    throw Error(Fault::Usage,
                fmt::format("--rate takes samples a second, such as 48000, not {}", *invocation.rate));
}

fs::path target_of(const std::string& path) {
  std::error_code failure;
  fs::path target = fs::weakly_canonical(fs::absolute(path), failure);
  if (failure) throw cannot_write(path, failure.message());
  const fs::file_status earlier = fs::status(target, failure);
  if (!fs::exists(earlier)) {
    if (failure == std::errc::no_such_file_or_directory) return target;
    throw cannot_write(path, failure.message());
  }
  if (!fs::is_regular_file(earlier)) throw cannot_write(path, "it exists and is not a regular file");
  if (!system::is_writable(target)) throw cannot_write(path, std::generic_category().message(errno));
  return target;
}

void require_fitting_formats(const Job& job, const std::vector<Port>& ports, const Invocation& invocation) {
  for (const Port& port : ports) {
    if (port.role != Role::Output) continue;
    const std::string& path = job.paths.at(port.name);
    const Format& format = format_for(path);
    if (const std::optional<std::string> reason = why_not(job, format, port)) {
      throw cannot_write(path, fmt::format("{} is {}{}, and {}", port.name, name_of(port.storage),
                                           to_string(port.shape), *reason));
    }
    if (format.medium == Medium::Sound && !invocation.rate && !model_for(job, format.medium))
      throw cannot_write(path, "no input is a sound, so give the sample rate, as in --rate 48000");
  }
}

void Outputs::add(const Port& port, const SharedBytes& values) {
  FileArray& array = results_[port.name].array = {element_of(port.storage), port.shape};
  array.fetch = from_memory(array, values);
}

void Outputs::add(const Port& port, const SharedBytes& values, Element counts, const Losses& rounding) {
  Result& result = results_[port.name] = {{counts, port.shape}, rounding};
  result.array.fetch = from_memory(result.array, values);
}

void Outputs::add_in_pieces(const Port& port) {
  const std::string& path = job_.paths.at(port.name);
  Result& result = results_[port.name] = {{element_of(port.storage), port.shape}};
  const Element element = result.array.element;
  const bool is_final =
      format_for(path).medium == Medium::Array && element_for(*job_.signature.find(port.name), element) == element;
  naming_faults(path, [&] {
    result.pieces.emplace((is_final ? drafts_ : waiting_).add(target_of(path), path).string(), "w+b");
    if (is_final) result.pieces->append(view_of(npy_header(result.array)));
  });
  result.start = result.pieces->size();
  result.array.fetch =
      from_runs(result.array, 0, [file = *result.pieces](int64_t offset, ByteSpan to) { file.read(offset, to); });
}

void Outputs::write(const ArrayPiece& piece) const {
  const Result& result = results_.find(piece.array)->second;
  naming_faults(job_.paths.at(std::string(piece.array)), [&] {
    for_each_run(result.array, {piece.first, piece.shape}, piece.bytes,
                 [&](int64_t offset, ByteView run) { result.pieces->write(result.start + offset, run); });
  });
}

void Outputs::finish(const Warn& warn, Progress* progress) {
  const FileArray* carried = nullptr;
  for (const Declaration& output : job_.signature.declarations) {
    if (output.kind != Declaration::Kind::Output || results_.at(output.name).start > 0) continue;
    naming_faults(job_.paths.at(output.name), [&] {
      if (finish(output, warn, progress)) carried = model_for(job_, Medium::Picture);
    });
  }
  for (const auto& [name, array] : job_.arrays) {
    if (!array.omitted.empty() && &array != carried)
      warn(fmt::format("{}: left out {}", job_.paths.at(name), array.omitted));
  }
  drafts_.commit();
}

bool Outputs::finish(const Declaration& output, const Warn& warn, Progress* progress) {
  const std::string& path = job_.paths.at(output.name);
  FileArray result = results_.at(output.name).array;
  if (progress) result = showing_progress(result, *progress);
  const auto narrowing = std::make_shared<Losses>();
  const std::optional<Losses>& rounding = results_.at(output.name).rounding;
  if (!rounding) result = converted(result, {result.element, element_for(output, result.element)}, narrowing);
  const bool carries =
      write_result(job_, invocation_, result, path, drafts_.add(target_of(path), path).string(), warn, rounding);
  const std::string declared = fmt::format("{}: {} is {}, which", path, output.name, name_of(result.element));
  if (narrowing->clipped > 0)
    warn(fmt::format("{} saturates {} of {}", declared, narrowing->clipped,
                     counted(element_count(result.shape), "value")));
  if (narrowing->nans > 0) warn(fmt::format("{} turns {} into 0", declared, counted(narrowing->nans, "NaN")));
  return carries;
}

}  // namespace faltung::cli
