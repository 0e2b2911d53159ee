// What this library was built from. The build writes the definitions.
#pragma once

namespace faltung {

extern const char* const build_version;
/// Of the compiler's sources, so that builds of one version do not take each other's cached programs.
extern const char* const build_hash;

}  // namespace faltung
