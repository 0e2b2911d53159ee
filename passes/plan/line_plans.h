// The quickest way to transform lines of any length.
#pragma once

#include <string>

#include "ir/array.h"
#include "passes/cost/sketch.h"

namespace faltung {

struct LinePlan {
  enum class Method : uint8_t { Whole, FourStep, Rader, Bluestein };

  Method method = Method::Whole;
  int64_t size = 0;  ///< The four-step's first factor, or the length of the convolution.
  double seconds = 0;
  int kernels = 1;
};

/// The complex lines under a transform along an axis, between the caller's arrays.
Sketch lines_of(const Shape& shape, Type type, int axis);

/// `lines` is the kernel that would do them whole. With several transforms they go there and back.
/// A part of another plan is left whole if it can be.
LinePlan plan_lines(const Sketch& lines, Pricer& pricer, bool is_part = false);

/// Whether the complex transform under a real one of x would take several kernels.
bool would_split_real(Array x, int axis, Pricer& pricer);

/// A line for the plan.
std::string describe(int64_t length, const LinePlan& plan);

}  // namespace faltung
