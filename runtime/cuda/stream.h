// A CUDA stream of our own, or of the caller's.
#pragma once

#include "runtime/backend.h"
#include "runtime/cuda/context.h"

namespace faltung::cuda {

class Stream final : public backend::Stream {
 public:
  /// A new one, which does not wait for the default stream.
  explicit Stream(SharedContext context);
  Stream(SharedContext context, Handle borrowed) : context_(std::move(context)), handle_(borrowed) {}
  ~Stream() override;
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;

  void launch(const backend::Launch& launch, const backend::PushBlock& params, backend::Groups first,
              backend::Groups count) override;
  void copy(const backend::Range& from, const backend::Range& to) override;
  void fill(const backend::Range& range, uint32_t word) override;
  void finish() override;
  double time(const std::function<void()>& record) override;

  backend::Range borrow(void* data) const override { return {.offset = reinterpret_cast<intptr_t>(data)}; }
  bool reaches(void* data) const override;
  backend::Range temporary(int64_t bytes) override;
  bool is_captured() const override { return captured_graph() != nullptr; }
  void keep_if_captured(const std::shared_ptr<const void>& owner) override;

 private:
  /// Null unless the stream is being captured.
  Handle captured_graph() const;

  SharedContext context_;
  Handle handle_ = nullptr;
  bool is_own_ = false;
  Address temporary_ = 0;
};

}  // namespace faltung::cuda
