#include "formats/file.h"

#include <algorithm>

#include "base/system.h"

namespace faltung::formats {
namespace {

std::shared_ptr<std::FILE> owned(std::FILE* file) {
  require_success(file != nullptr);
  return {file, [](std::FILE* open) { std::fclose(open); }};
}

}  // namespace

void require_success(bool success) {
  if (!success) throw Refusal(std::generic_category().message(errno));
}

File::File() : file_(owned(system::temporary_file(path_))) {}

File::File(const std::string& path, const char* mode) : path_(path), file_(owned(std::fopen(path.c_str(), mode))) {
  if (system::size_of(stream())) return;
  const std::shared_ptr<std::FILE> pipe = file_;
  *this = File();
  pipe_ = pipe;
}

void File::await(int64_t count) const {
  while (pipe_ && size() < count && !std::feof(pipe_.get())) {
    const SharedBytes block(std::min<int64_t>(count - size(), 1 << 20));
    const size_t come = std::fread(block.data(), 1, block.size(), pipe_.get());
    require_success(!std::ferror(pipe_.get()));
    append(block.first(come));
  }
}

int64_t File::size() const {
  const std::optional<int64_t> bytes = system::size_of(stream());
  require_success(bytes.has_value());
  return *bytes;
}

std::string File::text(int64_t offset, int64_t count) const {
  await(offset + std::min(count, INT64_MAX - offset));
  std::string part(std::clamp<int64_t>(size() - offset, 0, count), '\0');
  read(offset, std::as_writable_bytes(std::span(part)));
  return part;
}

void File::read(int64_t offset, ByteSpan to) const {
  for (int64_t count = 0; !to.empty(); offset += count, to = to.subspan(count)) {
    count = system::read_at(stream(), offset, to);
    require_success(count >= 0);
    if (count == 0) throw Refusal("it ends too soon");
  }
}

void File::write(int64_t offset, ByteView bytes) const {
  for (int64_t count = 0; !bytes.empty(); offset += count, bytes = bytes.subspan(count)) {
    count = system::write_at(stream(), offset, bytes);
    require_success(count > 0);
  }
}

}  // namespace faltung::formats
